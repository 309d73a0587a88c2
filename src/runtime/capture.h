// Capture: while it lasts, a stream's tasks are recorded and not run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/task.h"

namespace uncanny::runtime {

class Stream;

/// Which threads are kept from blocking calls, which a replay would leave out, during a capture.
enum class CaptureMode : uint8_t { AllThreads, ThisThread, NoThread };

/// Submits a task and returns its position, or records it and returns nothing.
std::optional<uint64_t> enqueue(Stream& stream, std::shared_ptr<const Task> task);

void begin_capture(const Stream& stream, CaptureMode mode);

/// Returns the handle of the finished Recording. The capture ends even if this throws.
void* end_capture(const Stream& stream);

/// The handle of the Recording that the stream is being captured into, or null.
void* recording_of(const Stream& stream);

inline bool is_captured(const Stream& stream) { return recording_of(stream) != nullptr; }

/// Whether any stream is being captured.
bool capture_under_way();

/// Throws if the stream's tasks go to a capture or an update. `action` completes "it cannot ...".
void refuse_if_captured(const Stream& stream, std::string_view action);

/// Throws for a capture alone. In an update the host may wait for the stream's earlier work, as
/// torch_npu does after each operator under ASCEND_LAUNCH_BLOCKING.
void refuse_wait_if_captured(const Stream& stream);

/// Throws `code` if a capture's mode keeps this thread from blocking calls.
void refuse_during_capture(int code);

/// Sets the thread's own mode, which can exempt it from that rule, and returns the old one.
CaptureMode exchange_thread_mode(CaptureMode mode);

/// A place in a capture, left by an event. Other streams enter the capture, and the first one
/// gathers them in again, by waiting for such places.
struct CaptureMark {
  void* recording = nullptr;
  std::map<int, uint64_t> tasks_before;  ///< By stream.
};

/// Nothing if the stream is not being captured.
std::optional<CaptureMark> mark_capture(const Stream& stream);

/// Whether the capture that the mark was left in is still going on.
bool is_active(const CaptureMark& mark);

/// Makes the stream follow the mark. Does nothing once that capture has ended.
void follow_mark(const Stream& stream, const CaptureMark& mark);

/// The tasks captured between these two calls form a TaskGroup, whose handle the second returns.
void begin_group(const Stream& stream);
void* end_group(const Stream& stream);

/// The tasks submitted between these two calls do not run, but replace the group's, in stream
/// order.
void begin_update(const Stream& stream, void* group);
void end_update(Stream& stream);

}  // namespace uncanny::runtime
