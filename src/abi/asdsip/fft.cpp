// libasdsip: the Fourier transforms of the signal-processing library. Without it, torch_npu builds
// them from matrix products.

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <tuple>

#include "abi/entry.h"
#include "base/choices.h"
#include "ops/aclnn/call.h"
#include "ops/spectral/fourier.h"
#include "runtime/context.h"
#include "runtime/stream.h"

#define FFT_ENTRY(name, ...) UNCANNY_ENTRY(ops::kAclnnCodes, name, __VA_ARGS__)

namespace uncanny::abi {
namespace {

using ops::Fourier;
using Signal = Fourier::Signal;

constexpr Coded<Signal> kTypes[] = {{0x10, "ASCEND_FFT_C2C", Signal::Complex},
                                    {0x11, "ASCEND_FFT_C2R", Signal::ToReal},
                                    {0x12, "ASCEND_FFT_R2C", Signal::FromReal}};

/// What a handle stands for. Use it under `handle_mutex`.
///
/// torch_npu sets the stream on one thread, and queues the execution for another. By the time of
/// that it may have set the next stream, or destroyed the handle. So streams that another thread
/// has set are taken in order, and the handle lasts until all have been.
struct FftHandle {
  struct StreamChoice {
    void* stream = nullptr;
    std::thread::id thread;
  };

  void* take_stream() {
    if (!choices.empty() && choices.back().thread == std::this_thread::get_id()) {
      choices.erase(choices.begin(), choices.end() - 1);
    }
    if (!choices.empty()) {
      stream = choices.front().stream;
      choices.pop_front();
    }
    return stream;
  }

  std::optional<Fourier> transform;
  int64_t batch = 0;
  bool is_vertical = false;
  std::deque<StreamChoice> choices;
  void* stream = nullptr;
  std::pair<std::weak_ptr<runtime::Stream>, uint64_t> latest;  ///< Where its last execution ends.
  bool is_destroyed = false;
};

std::shared_ptr<FftHandle> handle_of(const void* handle) {
  return find_handle<FftHandle>(handle, "handle");
}

namespace parameter = ops::parameter;
using namespace parameter;

#define FFT_PARAMETERS                                                                 \
  (In, input), (Out, output), (int64_t, fftType), (bool, inverse), (int64_t, fftSize), \
      (int64_t, batchSize), (bool, vertical)

void plan(ops::Call& aclnn_call) {
  UNCANNY_MAP(ACLNN_DECODE, FFT_PARAMETERS)
  const Fourier transform{from_code<Signal>("fftType", fftType, kTypes), inverse, fftSize};
  const auto as_rows = [&](const ops::Tensor& tensor, int64_t length, bool is_real) {
    is_real ? require_dtype(tensor, {DType::Float32, DType::Float64})
            : require_dtype(tensor, {DType::Complex64, DType::Complex128});
    require(tensor.is_contiguous() && tensor.numel() == batchSize * length,
            "{} must hold {} contiguous transforms of {} values, but is {}", name_of(tensor),
            batchSize, length, tensor);
    return vertical ? tensor.reshape({length, batchSize}).transpose()
                    : tensor.reshape({batchSize, length});
  };
  const ops::Tensor rows = as_rows(input, transform.inputs(), transform.signal == Signal::FromReal);
  store(as_rows(output, transform.outputs(), transform.signal == Signal::ToReal),
        fourier_transform(rows, transform));
}

constexpr ops::ParameterInfo kParameters[] = {UNCANNY_MAP_LIST(ACLNN_DESCRIBE, FFT_PARAMETERS)};
const ops::Entry kEntry("asdFftExec", __FILE__, kParameters, plan, ops::Entry::Listed::No);

void execute(void* handle, Signal signal, const void* input, const void* output) {
  const auto object = handle_of(handle);
  std::unique_lock lock(handle_mutex());
  void* stream = object->take_stream();
  const bool is_over = object->is_destroyed && object->choices.empty();
  const auto [transform, batch, is_vertical] =
      std::tuple(object->transform, object->batch, object->is_vertical);
  lock.unlock();
  if (is_over) HandleTable<FftHandle>::instance().remove(handle);

  require(transform && transform->signal == signal, "handle must have a plan of the type {}",
          std::ranges::find(kTypes, signal, &Coded<Signal>::value)->meaning);
  const ops::RawArgument arguments[] = {encode(input),
                                        encode(output),
                                        encode(code_of<Signal>(signal, kTypes)),
                                        encode(transform->is_inverse),
                                        encode(transform->length),
                                        encode(batch),
                                        encode(is_vertical)};
  ops::plan_and_launch(kEntry, arguments, stream);
  const auto queue = runtime::find_stream(stream);
  lock.lock();
  object->latest = {queue, queue->end()};
}

}  // namespace

// C++ callers pass references where these have pointers.

FFT_ENTRY(asdFftCreate, (void**, handle)) {
  require_pointer(handle, "handle");
  *handle = new_handle<void*>(std::make_shared<FftHandle>());
}

FFT_ENTRY(asdFftDestroy, (void*, handle)) {
  const auto object = handle_of(handle);
  std::unique_lock lock(handle_mutex());
  object->is_destroyed = true;
  if (!object->choices.empty()) return;
  lock.unlock();
  destroy_handle<FftHandle>(handle, "handle");
}

FFT_ENTRY(asdFftMakePlan1D, (void*, handle), (int64_t, fftSize), (int, fftType), (int, direction),
          (int64_t, batchSize), (int, dimType)) {
  constexpr int64_t kMost = int64_t{1} << 30;
  require(fftSize >= 1 && fftSize <= kMost && batchSize >= 0 && batchSize <= kMost,
          "fftSize must be in [1, {0}] and batchSize in [0, {0}], but they are {1} and {2}", kMost,
          fftSize, batchSize);
  const Fourier transform{
      from_code<Signal>("fftType", fftType, kTypes),
      from_code<bool>("direction", direction, {{0x10, "forward", false}, {0x11, "backward", true}}),
      fftSize};
  const bool is_vertical =
      from_code<bool>("dimType", dimType, {{0x10, "horizontal", false}, {0x11, "vertical", true}});
  const auto object = handle_of(handle);
  const std::scoped_lock lock(handle_mutex());
  object->transform = transform;
  object->batch = batchSize;
  object->is_vertical = is_vertical;
}

FFT_ENTRY(asdFftSetStream, (void*, handle), (void*, stream)) {
  const auto object = handle_of(handle);
  const std::scoped_lock lock(handle_mutex());
  object->choices.push_back({stream, std::this_thread::get_id()});
}

// Temporaries live in the worker's scratch memory, so there is no workspace.
FFT_ENTRY(asdFftGetWorkspaceSize, (void*, handle), (size_t*, workSize)) {
  handle_of(handle);
  POINTEE(workSize) = 0;
}

FFT_ENTRY(asdFftSetWorkspace, (void*, handle), (void*, workspace)) { handle_of(handle); }

FFT_ENTRY(asdFftExecC2C, (void*, handle), (const void*, input), (const void*, output)) {
  execute(handle, Signal::Complex, input, output);
}

FFT_ENTRY(asdFftExecR2C, (void*, handle), (const void*, input), (const void*, output)) {
  execute(handle, Signal::FromReal, input, output);
}

FFT_ENTRY(asdFftExecC2R, (void*, handle), (const void*, input), (const void*, output)) {
  execute(handle, Signal::ToReal, input, output);
}

/// Waits for the latest execution. A fault stays for the stream's own synchronisation to report.
FFT_ENTRY(asdFftSynchronize, (void*, handle)) {
  const auto object = handle_of(handle);
  std::unique_lock lock(handle_mutex());
  const auto [stream, position] = object->latest;
  lock.unlock();
  if (const auto live = stream.lock()) live->wait(position);
}

}  // namespace uncanny::abi
