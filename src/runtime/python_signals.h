// What Ctrl-C means to a Python program, whose handlers run only when the interpreter has control.
#pragma once

#include <cstdint>

#include "runtime/ctrl_c.h"

namespace uncanny::runtime {

/// On the main thread: runs the program's signal handlers, as Python's own blocking calls do. If
/// one raises, the caller must fail, and the program then gets that exception in place of the
/// client's.
bool python_handler_raised(const CtrlC& pressed);

/// On any other thread: whether this thread should stop waiting so that KeyboardInterrupt can be
/// raised. That is so for a client's own thread, such as autograd's, while the main thread stays
/// away from the interpreter. `presses_before` is the count when the wait began.
bool holds_up_python(const CtrlC& pressed, uint64_t presses_before);

enum class PythonExit : uint8_t {
  None,         ///< The program's own code is running, perhaps in an exit hook.
  Ordinary,     ///< It has ended, or is destroying its process group on the way out.
  Interrupted,  ///< It has ended by a KeyboardInterrupt that nothing caught.
};

/// On the main thread.
PythonExit python_exit();

}  // namespace uncanny::runtime
