// Contexts, the streams that they own, and each thread's current one.
#pragma once

#include <memory>

namespace uncanny::runtime {

class Stream;
class Task;

/// Makes a device's primary context current, creating it if need be. Calls are counted, and the
/// matching last `reset_device` destroys the context and its streams.
void set_device(int device);
void reset_device(int device);
bool has_primary_context(int device);

/// The device on which a thread with no context gets one when it needs it. kHost for none.
void set_default_device(int device);

/// Creates a context and makes it current.
void* create_context(int device);
void destroy_context(void* context);
void set_current_context(void* context);

/// The thread's context and its device. Both throw if it has none, default device or not.
void* current_context();
int context_device();

/// The device that the thread's work goes to, which may be the default one. Throws if none.
int current_device();

/// That of the thread's context, or kHost.
int device_if_any();

/// Streams belong to the current context.
void* create_stream();
void* default_stream();

/// Waits for the stream's work, or with `force` skips what has not started.
void destroy_stream(void* handle, bool force);

/// Runs a task on the stream with this handle, and synchronises. However that ends, the task has
/// finished with the caller's memory.
void run_and_synchronize(void* stream, std::shared_ptr<const Task> task);

/// The stream with this handle; null is the current context's default stream.
std::shared_ptr<Stream> find_stream(void* handle);

}  // namespace uncanny::runtime
