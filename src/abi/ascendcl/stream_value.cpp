// Signals between streams through a word of memory.
#include "runtime/stream_value.h"

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "runtime/capture.h"
#include "runtime/context.h"

namespace uncanny::abi {

using runtime::ValueWait;

ACL_ENTRY(aclrtValueWrite, (void*, devAddr), (uint64_t, value), (uint32_t, flag),
          (aclrtStream, stream)) {
  require_pointer(devAddr, "devAddr");
  require(flag == 0, "flag must be 0, but is {}", flag);
  runtime::enqueue(*runtime::find_stream(stream), runtime::value_write(devAddr, value));
}

ACL_ENTRY(aclrtValueWait, (void*, devAddr), (uint64_t, value), (uint32_t, flag),
          (aclrtStream, stream)) {
  require_pointer(devAddr, "devAddr");
  require(flag == ACL_STREAM_WAIT_VALUE_EQ, "flag must be ACL_STREAM_WAIT_VALUE_EQ, but is {}",
          flag);
  runtime::enqueue(*runtime::find_stream(stream), std::make_shared<ValueWait>(devAddr, value));
}

}  // namespace uncanny::abi
