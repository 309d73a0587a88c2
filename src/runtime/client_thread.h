// The threads of torch_npu's own that cannot take an error. Each has another way to learn of a
// fault.
#pragma once

#include <pthread.h>

#include <array>
#include <string_view>

namespace uncanny::runtime {

inline bool thread_is_named(std::string_view wanted) {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data() == wanted;
}

/// Once a call on this thread fails, all later operators are dropped in silence. The program's
/// thread synchronises after each copy that it needs.
inline bool on_task_queue_thread() { return thread_is_named("acl_thread"); }

/// It aborts the process if a query fails, whatever the program would do about the error. It asks
/// the communicator too, and heeds HCCL_ASYNC_ERROR_HANDLING for that answer.
inline bool on_watchdog_thread() { return thread_is_named("hccl_watchdog_t"); }

}  // namespace uncanny::runtime
