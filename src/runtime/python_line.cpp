#include "runtime/python_line.h"

#include <atomic>

#include "runtime/python_api.h"

namespace uncanny::runtime {
namespace {

/// Prints the innermost frame that is not an installed package's or the standard library's.
constexpr const char* kScript = R"(exec("""
import os, sys
library = os.path.dirname(os.__file__)
frame = sys._getframe(1).f_back
while frame:
    path = frame.f_code.co_filename
    if not (path.startswith((library, '<frozen')) or '-packages' + os.sep in path):
        os.write(2, os.fsencode(f'    Found at or just before {path}:{frame.f_lineno}\\n'))
        break
    frame = frame.f_back
""", {}))";

std::atomic<bool> requested = false;

int print_line(void* /*unused*/) {
  requested = false;
  if (auto* run = python_function<int(const char*, void*)>("PyRun_SimpleStringFlags")) {
    run(kScript, nullptr);
  }
  return 0;
}

}  // namespace

void print_python_line_soon() {
  if (on_main_thread() && python_is_running() && !requested.exchange(true)) {
    auto* call_later = python_function<int(int (*)(void*), void*)>("Py_AddPendingCall");
    requested = call_later(print_line, nullptr) == 0;
  }
}

}  // namespace uncanny::runtime
