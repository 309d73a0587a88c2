// Device binaries and their launches, through the lower runtime and through AscendCL.

#include <map>

#include "abi/entry.h"
#include "acl/acl_rt_kernel.h"
#include "base/files.h"
#include "experiment/runtime/runtime/rt.h"
#include "runtime/locked.h"
#include "runtime/signal_area.h"
#include "runtime/task.h"
#include "triton/run/kernel.h"

namespace uncanny::abi {
namespace {

using triton::Kernel;

struct Keys {
  std::map<const void*, const void*> binaries;
};

/// A launch that was refused, which fails at the next synchronisation.
class RefusedLaunch final : public runtime::Task {
 public:
  explicit RefusedLaunch(const Error& error) : message_(error.what()) {}

  std::string_view name() const override { return "rtKernelLaunch"; }
  std::vector<runtime::Region> regions() const override { return {}; }
  void run() const override { fail(ACL_ERROR_RT_PARAM_INVALID, "{}", message_); }

 private:
  std::string message_;
};

void* load(const void* data, uint64_t length) {
  require_pointer(data, "data");
  return new_handle<void*>(Kernel::load(std::string_view(static_cast<const char*>(data), length)));
}

/// A binary has one kernel, so its handle serves for both.
void require_kernel(const void* binary, const char* name) {
  require_pointer(name, "kernelName");
  const auto kernel = find_handle<Kernel>(binary, "the binary");
  require(kernel->name() == name, "the binary has the kernel {}, not {:?}", kernel->name(), name);
}

const void* registered_binary(const void* key) {
  const runtime::Locked<Keys> keys;
  const auto found = keys->binaries.find(key);
  require(found != keys->binaries.end(), "no kernel was registered for {}", key);
  return found->second;
}

void launch(const void* binary, uint32_t blocks, const void* arguments, size_t size, void* stream) {
  require_pointer(arguments, "the arguments");
  find_handle<Kernel>(binary, "the kernel")
      ->launch(blocks, {static_cast<const std::byte*>(arguments), size}, stream);
}

}  // namespace

ACL_ENTRY(rtDevBinaryRegister, (const rtDevBinary_t*, binary), (void**, handle)) {
  try {
    POINTEE(handle) = load(POINTEE(binary).data, binary->length);
  } catch (const Error& error) {
    // Triton-Ascend prints only the code, and goes on.
    log(LogLevel::Warning, "cannot load a kernel: {}", error.what());
    throw;
  }
}

ACL_ENTRY(rtDevBinaryUnRegister, (void*, handle)) { destroy_handle<Kernel>(handle, "handle"); }

ACL_ENTRY(rtFunctionRegister, (void*, handle), (const void*, key), (const char*, label),
          (const void*, kernelName), (uint32_t, mode)) {
  require_kernel(handle, static_cast<const char*>(kernelName));
  runtime::Locked<Keys>()->binaries[key] = handle;
}

ACL_ENTRY(rtGetC2cCtrlAddr, (uint64_t*, address), (uint32_t*, length)) {
  POINTEE(address) = reinterpret_cast<uintptr_t>(runtime::signal_area());
  POINTEE(length) = 0;
}

/// The import hook calls this before Triton's launcher, with a first byte and an end for each
/// tensor.
UNCANNY_EXPORT void uncanny_bound_next_launch(const uint64_t* bounds, size_t count) {
  std::vector<runtime::Extent> tensors;
  for (size_t i = 0; i + 1 < count; i += 2) tensors.push_back({bounds[i], bounds[i + 1]});
  triton::bound_next_launch(std::move(tensors));
}

ACL_ENTRY(rtKernelLaunch, (const void*, key), (uint32_t, blocks), (void*, arguments),
          (uint32_t, size), (void*, unused), (rtStream_t, stream)) {
  try {
    launch(registered_binary(key), blocks, arguments, size, stream);
  } catch (const Error& error) {
    // With torch_npu's queue, which a card has on, the error comes later too. Without it,
    // Triton-Ascend's launcher would abort the process.
    runtime::submit(stream, std::make_shared<RefusedLaunch>(error));
  }
}

ACL_ENTRY(aclrtBinaryLoadFromData, (const void*, data), (size_t, length),
          (const aclrtBinaryLoadOptions*, options), (aclrtBinHandle*, binHandle)) {
  require_pointer(binHandle, "binHandle");
  *binHandle = load(data, length);
}

ACL_ENTRY(aclrtBinaryLoadFromFile, (const char*, binPath), (aclrtBinaryLoadOptions*, options),
          (aclrtBinHandle*, binHandle)) {
  require_pointer(binPath, "binPath");
  const std::string bytes = read_file(binPath, triton::kMostIrBytes);
  aclrtBinaryLoadFromData_body(bytes.data(), bytes.size(), options, binHandle);
}

ACL_ENTRY(aclrtBinaryUnLoad, (aclrtBinHandle, binHandle)) {
  destroy_handle<Kernel>(binHandle, "binHandle");
}

ACL_ENTRY(aclrtBinaryGetFunction, (aclrtBinHandle, binHandle), (const char*, kernelName),
          (aclrtFuncHandle*, funcHandle)) {
  require_kernel(binHandle, kernelName);
  POINTEE(funcHandle) = binHandle;
}

ACL_ENTRY(aclrtGetHardwareSyncAddr, (void**, addr)) {
  POINTEE(addr) = const_cast<void*>(runtime::signal_area());
}

ACL_ENTRY(aclrtLaunchKernelWithHostArgs, (aclrtFuncHandle, funcHandle), (uint32_t, blockDim),
          (aclrtStream, stream), (aclrtLaunchKernelCfg*, cfg), (void*, hostArgs),
          (size_t, argsSize), (aclrtPlaceHolderInfo*, placeHolderArray), (size_t, placeHolderNum)) {
  require(placeHolderNum == 0, "Uncanny lacks placeholders among a kernel's arguments");
  launch(funcHandle, blockDim, hostArgs, argsSize, stream);
}

}  // namespace uncanny::abi
