// The client's own functions, run in stream order. Being called tells a function that the work
// before it was done, so after a fault it is not called.
#pragma once

#include <cstdint>

#include "runtime/deadline.h"

namespace uncanny::runtime {

class Stream;

struct Callback {
  void (*function)(void*);
  void* argument;
};

/// Runs the function on the stream's worker.
void launch_host_function(Stream& stream, Callback callback);

/// Names the thread, by its pthread id, that runs a stream's callbacks in `process_report`.
void subscribe_thread(uint64_t thread, const Stream& stream);
void unsubscribe_thread(uint64_t thread, const Stream& stream);

/// Hands the function to the subscribed thread. If `blocking`, the stream waits until it returns.
void launch_callback(Stream& stream, Callback callback, bool blocking);

/// Runs one of the callbacks handed to this thread. Throws if none comes by the deadline, or with
/// the fault because of which it is skipped.
void process_report(Deadline deadline);

}  // namespace uncanny::runtime
