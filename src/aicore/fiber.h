#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/function_ref.h"

// swapcontext makes a system call, which would be most of the cost of a SIMT warp's operation.
// The sanitisers follow no other way of changing stacks.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define UNCANNY_SWITCHES_STACKS_ITSELF
#endif

namespace uncanny::aicore {

/// A stack of its own, on which a function can be set aside and taken up again by any thread.
class Fiber {
 public:
  explicit Fiber(size_t stack_bytes = 1 << 20, bool has_guard = true);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Forgets whatever was running. `body` must not throw, and must outlive its run.
  void start(FunctionRef<void()> body);

  /// Runs until the body suspends or returns.
  void resume();

  /// Called by the body, or by a fiber that the body has resumed.
  void suspend();

  bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(stack_) <
           stack_bytes_;
  }

 private:
#ifdef UNCANNY_SWITCHES_STACKS_ITSELF
  using Context = void*;  ///< The stack pointer, under the registers that a call must keep.
#else
  using Context = ucontext_t;
#endif

  static void enter();
  static void switch_to(const Context& next, Context& left);

  size_t stack_bytes_;
  void* stack_;
  std::optional<FunctionRef<void()>> body_;
  Context own_{};
  Context caller_{};
};

}  // namespace uncanny::aicore
