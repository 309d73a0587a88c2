// Capture and replay.
#include "runtime/capture.h"

#include "abi/entry.h"
#include "acl/acl_rt.h"
#include "base/choices.h"
#include "runtime/context.h"
#include "runtime/recording.h"

namespace uncanny::abi {
namespace {

using runtime::find_stream;
using runtime::Recording;

constexpr Coded<runtime::CaptureMode> kCaptureModes[] = {
    {ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, "global", runtime::CaptureMode::AllThreads},
    {ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, "thread-local", runtime::CaptureMode::ThisThread},
    {ACL_MODEL_RI_CAPTURE_MODE_RELAXED, "relaxed", runtime::CaptureMode::NoThread},
};

runtime::CaptureMode capture_mode(aclmdlRICaptureMode mode) {
  return from_code<runtime::CaptureMode>("mode", mode, kCaptureModes);
}

}  // namespace

ACL_ENTRY(aclmdlRICaptureBegin, (aclrtStream, stream), (aclmdlRICaptureMode, mode)) {
  require_pointer(stream, "stream");
  runtime::begin_capture(*find_stream(stream), capture_mode(mode));
}

ACL_ENTRY(aclmdlRICaptureGetInfo, (aclrtStream, stream), (aclmdlRICaptureStatus*, status),
          (aclmdlRI*, modelRI)) {
  void* recording = runtime::recording_of(*find_stream(stream));
  if (status != nullptr) {
    *status = recording ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
  }
  if (modelRI != nullptr) *modelRI = recording;
}

ACL_ENTRY(aclmdlRICaptureEnd, (aclrtStream, stream), (aclmdlRI*, modelRI)) {
  aclmdlRI& result = POINTEE(modelRI);
  result = runtime::end_capture(*find_stream(stream));
}

ACL_ENTRY(aclmdlRICaptureThreadExchangeMode, (aclmdlRICaptureMode*, mode)) {
  const auto previous = runtime::exchange_thread_mode(capture_mode(POINTEE(mode)));
  *mode = static_cast<aclmdlRICaptureMode>(code_of<runtime::CaptureMode>(previous, kCaptureModes));
}

ACL_ENTRY(aclmdlRIGetId, (aclmdlRI, modelRI), (uint32_t*, modelRIId)) {
  POINTEE(modelRIId) = find_handle<Recording>(modelRI, "modelRI")->id;
}

ACL_ENTRY(aclmdlRIExecuteAsync, (aclmdlRI, modelRI), (aclrtStream, stream)) {
  runtime::replay(find_handle<Recording>(modelRI, "modelRI"), *find_stream(stream));
}

ACL_ENTRY(aclmdlRIDestroy, (aclmdlRI, modelRI)) {
  if (!find_handle<Recording>(modelRI, "modelRI")->finished) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "modelRI cannot be destroyed while it is being captured");
  }
  destroy_handle<Recording>(modelRI, "modelRI");
}

ACL_ENTRY(aclmdlRICaptureTaskGrpBegin, (aclrtStream, stream)) {
  runtime::begin_group(*find_stream(stream));
}

ACL_ENTRY(aclmdlRICaptureTaskGrpEnd, (aclrtStream, stream), (aclrtTaskGrp*, handle)) {
  aclrtTaskGrp& result = POINTEE(handle);
  result = runtime::end_group(*find_stream(stream));
}

ACL_ENTRY(aclmdlRICaptureTaskUpdateBegin, (aclrtStream, stream), (aclrtTaskGrp, handle)) {
  require_pointer(handle, "handle");
  runtime::begin_update(*find_stream(stream), handle);
}

ACL_ENTRY(aclmdlRICaptureTaskUpdateEnd, (aclrtStream, stream)) {
  runtime::end_update(*find_stream(stream));
}

}  // namespace uncanny::abi
