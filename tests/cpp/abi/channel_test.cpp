#include <array>
#include <chrono>
#include <future>

#include "acl/acl_op_compiler.h"
#include "acl/acl_tdt.h"
#include "acl_support.h"

namespace {

using Batch = std::array<float, 3>;
constexpr int64_t kLength = 3;

aclError send(const acltdtChannelHandle* channel, Batch values, int32_t timeout,
              acltdtTensorType kind = ACL_TENSOR_DATA_TENSOR) {
  acltdtDataItem* item =
      acltdtCreateDataItem(kind, &kLength, 1, ACL_FLOAT, values.data(), sizeof(values));
  acltdtDataset* dataset = acltdtCreateDataset();
  acltdtAddDataItem(dataset, item);
  const aclError code = acltdtSendTensor(channel, dataset, timeout);
  acltdtDestroyDataItem(item);
  acltdtDestroyDataset(dataset);
  return code;
}

/// Runs GetNext, and gives the code of the synchronisation after it.
aclError get_next(Batch& values, int64_t length = kLength, const char* op_type = "GetNext") {
  void* memory = nullptr;
  REQUIRE_OK(aclrtMalloc(&memory, sizeof(values), ACL_MEM_MALLOC_HUGE_FIRST));
  aclTensorDesc* description = aclCreateTensorDesc(ACL_FLOAT, 1, &length, ACL_FORMAT_ND);
  aclDataBuffer* buffer = aclCreateDataBuffer(memory, sizeof(values));
  aclopAttr* attributes = aclopCreateAttr();
  aclopSetAttrString(attributes, "channel_name", "batches");
  const aclDataType type = ACL_FLOAT;
  aclopSetAttrListDataType(attributes, "output_types", 1, &type);
  const int rank = 1;
  const int64_t* shape = &length;
  aclopSetAttrListListInt(attributes, "output_shapes", 1, &rank, &shape);
  REQUIRE_OK(aclopCompileAndExecute(op_type, 0, nullptr, nullptr, 1, &description, &buffer,
                                    attributes, ACL_ENGINE_SYS, ACL_COMPILE_SYS, nullptr, nullptr));
  const aclError code = aclrtSynchronizeStream(nullptr);
  aclrtMemcpy(values.data(), sizeof(values), memory, sizeof(values), ACL_MEMCPY_DEVICE_TO_HOST);
  aclopDestroyAttr(attributes);
  aclDestroyDataBuffer(buffer);
  aclDestroyTensorDesc(description);
  aclrtFree(memory);
  return code;
}

}  // namespace

TEST_CASE("a channel is a bounded queue of copies") {
  acltdtChannelHandle* channel = acltdtCreateChannelWithCapacity(0, "batches", 2);
  REQUIRE_OK(send(channel, {1, 2, 3}, 0));
  REQUIRE_OK(send(channel, {4, 5, 6}, 0));
  CHECK_REFUSED(send(channel, {}, 1), ACL_ERROR_RT_QUEUE_FULL, "full");

  auto sending = std::async(std::launch::async, [&] { return send(channel, {7, 8, 9}, -1); });
  CHECK(sending.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  acltdtDataset* received = acltdtCreateDataset();
  for (const float first : {1.0F, 4.0F, 7.0F}) {
    REQUIRE_OK(acltdtReceiveTensor(channel, received, -1));
    const acltdtDataItem* item = acltdtGetDataItem(received, 0);
    CHECK(*static_cast<const float*>(acltdtGetDataAddrFromItem(item)) == first);
  }
  REQUIRE_OK(sending.get());
  CHECK(acltdtReceiveTensor(channel, received, 1) == ACL_ERROR_RT_QUEUE_EMPTY);

  auto waiting = std::async(std::launch::async, acltdtReceiveTensor, channel, received, -1);
  REQUIRE_OK(acltdtStopChannel(channel));
  CHECK(waiting.get() == ACL_ERROR_RT_QUEUE_EMPTY);
  acltdtDestroyDataset(received);
  REQUIRE_OK(acltdtDestroyChannel(channel));
  CHECK_REFUSED(send(channel, {}, 0), ACL_ERROR_INVALID_PARAM, "live handle");
}

TEST_CASE("GetNext takes a batch, and says why if it cannot") {
  const OnDevice device;
  Batch values{};
  CHECK_REFUSED(get_next(values), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "no open channel");

  acltdtChannelHandle* channel = acltdtCreateChannel(0, "batches");
  auto sending = std::async(std::launch::async, [&] { return send(channel, {1, 2, 3}, -1); });
  REQUIRE_OK(get_next(values));
  REQUIRE_OK(sending.get());
  CHECK(values == Batch{1, 2, 3});
  REQUIRE_OK(send(channel, {4, 5, 6}, 0));
  REQUIRE_OK(get_next(values, kLength, "DynamicGetNextV2"));
  CHECK(values == Batch{4, 5, 6});

  REQUIRE_OK(send(channel, {}, 0));
  CHECK_REFUSED(get_next(values, 2), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "column 0");
  REQUIRE_OK(send(channel, {}, 0, ACL_TENSOR_DATA_END_OF_SEQUENCE));
  CHECK_REFUSED(get_next(values), ACL_ERROR_RT_END_OF_SEQUENCE, "has ended");

  uint64_t limit = 0;
  REQUIRE_OK(aclrtSetOpExecuteTimeOutV2(1000, &limit));
  CHECK_REFUSED(get_next(values), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "time ran out");
  REQUIRE_OK(aclrtSetOpExecuteTimeOutV2(0, &limit));
  REQUIRE_OK(acltdtDestroyChannel(channel));
}
