#include "runtime/python_line.h"

#include <atomic>
#include <cstdio>
#include <memory>
#include <string_view>

#include "base/format.h"
#include "runtime/python_api.h"

namespace uncanny::runtime {
namespace {

/// Reads frames through the C interface. Python code would run signal handlers, and be compiled by
/// torch.compile. Use it with the interpreter's lock.
class Frames {
 public:
  std::string user_line() const {
    void* innermost = current_frame_();
    if (innermost == nullptr) return "";
    const std::string os = text_of(module_("os"), "__file__");
    const std::string_view library = std::string_view(os).substr(0, os.rfind('/') + 1);
    retain_(innermost);
    for (Owned frame(innermost, release_); frame; frame.reset(caller_(frame.get()))) {
      const std::string path = text_of(Owned(code_(frame.get()), release_).get(), "co_filename");
      const bool is_installed = (!library.empty() && path.starts_with(library)) ||
                                path.find("-packages/") != std::string::npos;
      const bool is_generated = path.starts_with("<frozen") || path.starts_with("<eval_with_key");
      if (!is_installed && !is_generated) return uncanny::format("{}:{}", path, line_(frame.get()));
    }
    return "";
  }

  bool is_raising() const { return error_() != nullptr; }

 private:
  using Owned = std::unique_ptr<void, void (*)(void*)>;

  std::string text_of(void* object, const char* name) const {
    const Owned text(object != nullptr ? attribute_(object, name) : nullptr, release_);
    const Owned bytes(text ? encode_(text.get()) : nullptr, release_);
    clear_error_();
    return bytes ? characters_(bytes.get()) : "";
  }

  void* (*current_frame_)() = python_function<void*()>("PyEval_GetFrame");
  void* (*caller_)(void*) = python_function<void*(void*)>("PyFrame_GetBack");
  void* (*code_)(void*) = python_function<void*(void*)>("PyFrame_GetCode");
  int (*line_)(void*) = python_function<int(void*)>("PyFrame_GetLineNumber");
  void* (*module_)(const char*) = python_function<void*(const char*)>("PyImport_AddModule");
  void* (*attribute_)(void*, const char*) =
      python_function<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*encode_)(void*) = python_function<void*(void*)>("PyUnicode_EncodeFSDefault");
  const char* (*characters_)(void*) = python_function<const char*(void*)>("PyBytes_AsString");
  void (*retain_)(void*) = python_function<void(void*)>("Py_IncRef");
  void (*release_)(void*) = python_function<void(void*)>("Py_DecRef");
  void* (*error_)() = python_function<void*()>("PyErr_Occurred");
  void (*clear_error_)() = python_function<void()>("PyErr_Clear");
};

std::atomic<bool> requested = false;

int print_line(void* /*unused*/) {
  requested = false;
  const std::string line = python_line();
  if (!line.empty()) std::fprintf(stderr, "    Found at or just before %s\n", line.c_str());
  return 0;
}

}  // namespace

std::string python_line() {
  if (!python_is_running()) return "";
  static auto* const own_state = python_function<void*()>("PyGILState_GetThisThreadState");
  static auto* const lock = python_function<int()>("PyGILState_Ensure");
  static auto* const unlock = python_function<void(int)>("PyGILState_Release");
  static const Frames frames;
  // A thread of the client's own has no frames, and the lock's holder may be waiting for it.
  if (own_state() == nullptr) return "";
  const int state = lock();
  std::string line = frames.is_raising() ? "" : frames.user_line();
  unlock(state);
  return line;
}

void print_python_line_soon() {
  if (on_main_thread() && python_is_running() && !requested.exchange(true)) {
    auto* call_later = python_function<int(int (*)(void*), void*)>("Py_AddPendingCall");
    requested = call_later(print_line, nullptr) == 0;
  }
}

}  // namespace uncanny::runtime
