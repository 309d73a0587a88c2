// The runtime's C interface, with the mistakes that a card refuses.
#include <unistd.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "abi/acl_support.h"
#include "acl/acl_op_compiler.h"

extern "C" int rtLaunch();

namespace {

void* device_bytes(size_t size) {
  void* memory = nullptr;
  REQUIRE_OK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
  return memory;
}

aclrtStream new_stream() {
  aclrtStream stream = nullptr;
  REQUIRE_OK(aclrtCreateStream(&stream));
  return stream;
}

}  // namespace

TEST_CASE("initialising twice, or from a bad file, is refused") {
  CHECK_REFUSED(aclInit("/no/such/acl.json"), ACL_ERROR_INVALID_FILE, "/no/such/acl.json");
  const std::string damaged =
      std::filesystem::temp_directory_path() / ("uncanny-acl-" + std::to_string(getpid()));
  std::ofstream(damaged) << "{\"dump\": ";
  CHECK_REFUSED(aclInit(damaged.c_str()), ACL_ERROR_PARSE_FILE, "not a valid configuration");
  std::filesystem::remove(damaged);
  REQUIRE_OK(aclInit(nullptr));
  CHECK_REFUSED(aclInit(""), ACL_ERROR_REPEAT_INITIALIZE, "already");
  REQUIRE_OK(aclFinalize());
  CHECK_REFUSED(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE, "aclInit");
}

TEST_CASE_FIXTURE(OnDevice, "a context and an error belong to their thread") {
  aclrtContext context = nullptr;
  REQUIRE_OK(aclrtGetCurrentContext(&context));
  aclGetRecentErrMsg();
  std::thread([&] {
    void* memory = nullptr;
    int32_t device = -1;
    CHECK_REFUSED(aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_CONTEXT_NULL,
                  "EE1001: aclrtMalloc: context pointer null");
    CHECK(aclrtGetDevice(&device) == ACL_ERROR_RT_CONTEXT_NULL);
    CHECK(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL) == ACL_ERROR_RT_CONTEXT_NULL);
    CHECK(aclrtSetCurrentContext(context) == ACL_SUCCESS);
    CHECK(aclrtGetDevice(&device) == ACL_SUCCESS);
    CHECK(device == 0);
  }).join();
  CHECK(aclGetRecentErrMsg() == nullptr);
  CHECK_REFUSED(aclrtSetDevice(99), ACL_ERROR_RT_INVALID_DEVICEID, "but is 99");
}

TEST_CASE_FIXTURE(OnDevice, "setting a device is counted, and a context takes its streams along") {
  aclrtStream outer = new_stream();
  REQUIRE_OK(aclrtSetDevice(0));
  REQUIRE_OK(aclrtResetDevice(0));
  REQUIRE_OK(aclrtSynchronizeStream(outer));

  aclrtContext context = nullptr;
  REQUIRE_OK(aclrtCreateContext(&context, 0));
  aclrtStream inner = new_stream();
  REQUIRE_OK(aclrtDestroyContext(context));
  CHECK_REFUSED(aclrtSynchronizeStream(inner), ACL_ERROR_RT_PARAM_INVALID, "destroyed");
  CHECK_REFUSED(aclrtSetCurrentContext(context), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
  REQUIRE_OK(aclrtGetCurrentContext(&context));
  CHECK_REFUSED(aclrtDestroyContext(context), ACL_ERROR_RT_PARAM_INVALID, "aclrtResetDevice");
  REQUIRE_OK(aclrtDestroyStream(outer));
}

TEST_CASE_FIXTURE(OnDevice, "null, destroyed and mistaken handles are refused") {
  aclrtStream stream = new_stream();
  aclrtEvent event = nullptr;
  REQUIRE_OK(aclrtCreateEvent(&event));
  CHECK_REFUSED(aclrtCreateStream(nullptr), ACL_ERROR_INVALID_PARAM, "stream must not be null");
  CHECK_REFUSED(aclrtRecordEvent(nullptr, stream), ACL_ERROR_INVALID_PARAM, "event must not be");
  CHECK_REFUSED(aclrtRecordEvent(stream, stream), ACL_ERROR_RT_PARAM_INVALID, "event must be");
  REQUIRE_OK(aclrtDestroyEvent(event));
  REQUIRE_OK(aclrtDestroyStream(stream));
  CHECK_REFUSED(aclrtDestroyEvent(event), ACL_ERROR_RT_PARAM_INVALID, "was destroyed");
  CHECK_REFUSED(aclrtDestroyStream(stream), ACL_ERROR_RT_PARAM_INVALID, "was destroyed");
  CHECK_REFUSED(aclrtSynchronizeStreamWithTimeout(nullptr, -2), ACL_ERROR_RT_PARAM_INVALID, "-2");
}

TEST_CASE_FIXTURE(OnDevice, "a device has 1984 streams") {
  std::vector<aclrtStream> streams(1984);
  for (aclrtStream& stream : streams) stream = new_stream();
  aclrtStream extra = nullptr;
  CHECK_REFUSED(aclrtCreateStream(&extra), ACL_ERROR_RT_NO_STREAM_RESOURCE,
                "stream resources are insufficient");
  REQUIRE_OK(aclrtDestroyStream(streams.back()));
  REQUIRE_OK(aclrtCreateStream(&extra));
}

TEST_CASE_FIXTURE(OnDevice, "mistakes with memory are refused, and the memory is unharmed") {
  std::array<uint8_t, 64> host{};
  void* memory = device_bytes(32);
  void* other = nullptr;
  REQUIRE_OK(aclrtMemset(memory, 32, 3, 32));
  CHECK_REFUSED(aclrtMemcpy(memory, 64, host.data(), 64, ACL_MEMCPY_HOST_TO_DEVICE),
                ACL_ERROR_RT_PARAM_INVALID, "covers 64 bytes from offset 0 of an allocation of 32");
  CHECK_REFUSED(aclrtMemcpy(host.data(), 64, memory, 33, ACL_MEMCPY_DEFAULT),
                ACL_ERROR_RT_PARAM_INVALID, "src must lie within");
  CHECK_REFUSED(aclrtMemcpy(memory, 8, host.data(), 16, ACL_MEMCPY_HOST_TO_DEVICE),
                ACL_ERROR_RT_PARAM_INVALID, "at most destMax, 8, but is 16");
  CHECK_REFUSED(aclrtMemcpy(host.data(), 8, memory, 8, ACL_MEMCPY_HOST_TO_DEVICE),
                ACL_ERROR_RT_PARAM_INVALID, "dst must point to device memory");
  CHECK_REFUSED(aclrtMemcpy(memory, 8, host.data(), 8, static_cast<aclrtMemcpyKind>(77)),
                ACL_ERROR_RT_PARAM_INVALID, "but is 77");
  CHECK_REFUSED(aclrtMemsetAsync(memory, 64, 0, 64, nullptr), ACL_ERROR_RT_PARAM_INVALID, "devPtr");
  CHECK_REFUSED(aclrtMalloc(&other, 0, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_PARAM_INVALID,
                "size");
  CHECK_REFUSED(aclrtMalloc(&other, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST),
                ACL_ERROR_RT_MEMORY_ALLOCATION, "EL0004");
  REQUIRE_OK(aclrtMemcpy(host.data(), 64, memory, 32, ACL_MEMCPY_DEVICE_TO_HOST));
  CHECK(host[0] == 3);
  CHECK(host[31] == 3);
  REQUIRE_OK(aclrtFree(memory));
  CHECK_REFUSED(aclrtFree(memory), ACL_ERROR_RT_PARAM_INVALID, "already freed");
}

TEST_CASE_FIXTURE(OnDevice, "a batch of copies is made whole or not at all") {
  std::array<int32_t, 2> values{5, 6};
  std::array<void*, 2> to{device_bytes(4), device_bytes(4)};
  std::array<void*, 2> from{&values[0], &values[1]};
  std::array<size_t, 2> sizes{4, 8};
  aclrtMemcpyBatchAttr upload{{0, ACL_MEM_LOCATION_TYPE_DEVICE}, {0, ACL_MEM_LOCATION_TYPE_HOST}};
  size_t from_first = 0;
  size_t failed = 0;
  const auto copy_all = [&] {
    return aclrtMemcpyBatchAsync(to.data(), sizes.data(), from.data(), sizes.data(), 2, &upload,
                                 &from_first, 1, &failed, nullptr);
  };
  const auto read = [](const void* memory) {
    int32_t value = -1;
    aclrtMemcpyAsync(&value, 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST, nullptr);
    return value;
  };
  CHECK_REFUSED(copy_all(), ACL_ERROR_RT_PARAM_INVALID, "dst must lie within");
  CHECK(failed == 1);
  CHECK(read(to[0]) == 0);
  sizes[1] = 4;
  REQUIRE_OK(copy_all());
  CHECK(failed == SIZE_MAX);
  CHECK(read(to[0]) == 5);
  CHECK(read(to[1]) == 6);
  for (void* memory : to) REQUIRE_OK(aclrtFree(memory));
}

TEST_CASE_FIXTURE(OnDevice, "a capture refuses what it cannot record, and reports a bad replay") {
  aclrtStream stream = new_stream();
  void* memory = device_bytes(4);
  int32_t value = 0;
  aclmdlRI model = nullptr;
  REQUIRE_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  REQUIRE_OK(aclrtMemsetAsync(memory, 4, 1, 4, stream));
  CHECK_REFUSED(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_CAPTURED, "stream is captured");
  CHECK_REFUSED(aclrtMemcpyAsync(&value, 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST, stream),
                ACL_ERROR_RT_STREAM_CAPTURED, "not pinned");
  CHECK_REFUSED(aclrtMemcpy(&value, 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST),
                ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT, "blocking call");
  REQUIRE_OK(aclmdlRICaptureEnd(stream, &model));
  REQUIRE_OK(aclmdlRIExecuteAsync(model, stream));
  REQUIRE_OK(aclrtMemcpyAsync(&value, 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST, stream));
  CHECK(value == 0x01010101);

  static uint32_t heard = 0;
  REQUIRE_OK(aclrtSetExceptionInfoCallback(
      [](aclrtExceptionInfo* info) { heard = aclrtGetErrorCodeFromExceptionInfo(info); }));
  REQUIRE_OK(aclrtFree(memory));
  REQUIRE_OK(aclmdlRIExecuteAsync(model, stream));
  CHECK_REFUSED(aclrtSynchronizeDevice(), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "fill failed");
  CHECK(heard == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION);
  REQUIRE_OK(aclrtSetExceptionInfoCallback(nullptr));
  REQUIRE_OK(aclmdlRIDestroy(model));
  CHECK_REFUSED(aclmdlRIExecuteAsync(model, stream), ACL_ERROR_RT_PARAM_INVALID, "modelRI");
}

TEST_CASE("data buffers, numbers and options") {
  int32_t value = 0;
  aclDataBuffer* buffer = aclCreateDataBuffer(nullptr, 0);
  REQUIRE_OK(aclUpdateDataBuffer(buffer, &value, 4));
  CHECK(aclGetDataBufferAddr(buffer) == &value);
  CHECK(aclGetDataBufferSizeV2(buffer) == 4);
  REQUIRE_OK(aclDestroyDataBuffer(buffer));
  CHECK_REFUSED(aclGetDataBufferAddr(buffer), nullptr, "dataBuffer must be a live handle");

  CHECK(aclFloatToFloat16(-2.5F) == 0xc100);
  CHECK(aclFloat16ToFloat(0x3c00) == 1.0F);
  CHECK(aclDataTypeSize(ACL_BF16) == 2);
  CHECK(aclDataTypeSize(ACL_DT_UNDEFINED) == 0);

  std::array<char, 16> text{};
  REQUIRE_OK(aclSetCompileopt(ACL_PRECISION_MODE, "force_fp16"));
  CHECK(aclGetCompileoptSize(ACL_PRECISION_MODE) == 11);
  CHECK_REFUSED(aclGetCompileopt(ACL_PRECISION_MODE, text.data(), 10), ACL_ERROR_INVALID_PARAM,
                "at least 11");
  REQUIRE_OK(aclGetCompileopt(ACL_PRECISION_MODE, text.data(), text.size()));
  CHECK(std::string(text.data()) == "force_fp16");
}

TEST_CASE("a function that exists only for linking fails and names itself") {
  CHECK_REFUSED(rtLaunch(), ACL_ERROR_FEATURE_UNSUPPORTED, "rtLaunch: not supported");
}
