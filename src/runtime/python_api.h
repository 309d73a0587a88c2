// The process's Python interpreter. We link none, and most programs have none.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace uncanny::runtime {

/// A function of Python's C interface, or null.
template <class Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

inline bool python_is_running() {
  auto* is_initialized = python_function<int()>("Py_IsInitialized");
  return is_initialized != nullptr && is_initialized() != 0;
}

/// The only thread on which Python runs signal handlers and pending calls.
inline bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace uncanny::runtime
