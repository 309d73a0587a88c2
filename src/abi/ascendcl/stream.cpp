// Streams and callbacks.
#include "runtime/stream.h"

#include "abi/ascendcl/timeout.h"
#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "checks/checker.h"
#include "experiment/runtime/runtime/rt.h"
#include "runtime/callback.h"
#include "runtime/capture.h"
#include "runtime/context.h"

namespace uncanny::abi {
namespace {

using runtime::find_stream;

/// The stream, for a call that concerns its progress.
std::shared_ptr<runtime::Stream> running_stream(aclrtStream handle) {
  auto stream = find_stream(handle);
  runtime::refuse_wait_if_captured(*stream);
  return stream;
}

bool is_live_stream(void* handle) {
  try {
    return find_stream(handle) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ACL_ENTRY(aclrtCreateStream, (aclrtStream*, stream)) {
  aclrtStream& result = POINTEE(stream);
  result = runtime::create_stream();
  checks::note_created("a stream", result, is_live_stream);
}

// All streams have the same priority.
ACL_ENTRY(aclrtDeviceGetStreamPriorityRange, (int32_t*, leastPriority),
          (int32_t*, greatestPriority)) {
  POINTEE(leastPriority) = POINTEE(greatestPriority) = 0;
}

ACL_ENTRY(aclrtCreateStreamWithConfig, (aclrtStream*, stream), (uint32_t, priority),
          (uint32_t, flag)) {
  aclrtCreateStream_body(stream);
}

ACL_ENTRY(aclrtDestroyStream, (aclrtStream, stream)) {
  require_pointer(stream, "stream");
  runtime::refuse_if_captured(*find_stream(stream), "be destroyed");
  runtime::destroy_stream(stream, false);
  checks::note_destroyed(stream);
}

ACL_ENTRY(aclrtDestroyStreamForce, (aclrtStream, stream)) {
  require_pointer(stream, "stream");
  runtime::destroy_stream(stream, true);
  checks::note_destroyed(stream);
}

ACL_ENTRY(aclrtStreamAbort, (aclrtStream, stream)) {
  const auto aborted = running_stream(stream);
  aborted->drop_queued_work("aborted");
  aborted->wait(aborted->end());
}

ACL_ENTRY(aclrtSynchronizeStream, (aclrtStream, stream)) { running_stream(stream)->synchronize(); }

ACL_ENTRY(aclrtSynchronizeStreamWithTimeout, (aclrtStream, stream), (int32_t, timeout)) {
  running_stream(stream)->synchronize(deadline_after(timeout));
}

// Triton's launcher ignores this call's status, so the fault stays for a call that someone heeds.
ACL_ENTRY(rtStreamSynchronize, (rtStream_t, stream)) {
  const auto found = running_stream(stream);
  found->wait(found->end());
  found->show_fault();
}

ACL_ENTRY(aclrtStreamQuery, (aclrtStream, stream), (aclrtStreamStatus*, status)) {
  const auto found = running_stream(stream);
  aclrtStreamStatus& result = POINTEE(status);
  const bool complete = found->query(found->end());
  found->show_fault();
  result = complete ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
}

ACL_ENTRY(aclrtStreamGetId, (aclrtStream, stream), (int32_t*, streamId)) {
  POINTEE(streamId) = find_stream(stream)->id();
}

ACL_ENTRY(aclrtSetStreamFailureMode, (aclrtStream, stream), (uint64_t, mode)) {
  find_stream(stream);
  require(mode <= ACL_STOP_ON_FAILURE, "mode must be 0 or 1, but is {}", mode);
}

ACL_ENTRY(aclrtSetStreamOverflowSwitch, (aclrtStream, stream), (uint32_t, flag)) {
  find_stream(stream);
}

ACL_ENTRY(aclrtSetStreamAttribute, (aclrtStream, stream), (aclrtStreamAttr, stmAttrType),
          (aclrtStreamAttrValue*, value)) {
  find_stream(stream);
  require_pointer(value, "value");
  require(stmAttrType == ACL_STREAM_ATTR_CACHE_OP_INFO,
          "stmAttrType must be an aclrtStreamAttr, but is {}", static_cast<int>(stmAttrType));
}

ACL_ENTRY(aclrtLaunchHostFunc, (aclrtStream, stream), (aclrtHostFunc, fn), (void*, args)) {
  require_pointer(reinterpret_cast<void*>(fn), "fn");
  runtime::launch_host_function(*find_stream(stream), {fn, args});
}

ACL_ENTRY(aclrtLaunchCallback, (aclrtCallback, fn), (void*, userData),
          (aclrtCallbackBlockType, blockType), (aclrtStream, stream)) {
  require_pointer(reinterpret_cast<void*>(fn), "fn");
  require(blockType == ACL_CALLBACK_NO_BLOCK || blockType == ACL_CALLBACK_BLOCK,
          "blockType must be 0 or 1, but is {}", static_cast<int>(blockType));
  runtime::launch_callback(*find_stream(stream), {fn, userData}, blockType == ACL_CALLBACK_BLOCK);
}

ACL_ENTRY(aclrtSubscribeReport, (uint64_t, threadId), (aclrtStream, stream)) {
  runtime::subscribe_thread(threadId, *find_stream(stream));
}

ACL_ENTRY(aclrtUnSubscribeReport, (uint64_t, threadId), (aclrtStream, stream)) {
  runtime::unsubscribe_thread(threadId, *find_stream(stream));
}

ACL_ENTRY(aclrtProcessReport, (int32_t, timeout)) {
  runtime::process_report(deadline_after(timeout));
}

}  // namespace uncanny::abi
