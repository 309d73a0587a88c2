#include "runtime/python_signals.h"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "base/format.h"
#include "runtime/deadline.h"
#include "runtime/python_api.h"

namespace uncanny::runtime {
namespace {

/// How long the main thread may take to notice a signal before it counts as held up.
constexpr auto kTimeToNotice = std::chrono::milliseconds(500);

constexpr const char* kExitScript = R"(
import sys
threading, frame = sys.modules.get('threading'), sys._getframe()
functions = set()
while frame.f_back:
    frame = frame.f_back
    functions.add(frame.f_code.co_name)
package = frame.f_globals.get('__name__', 'no caller').partition('.')[0]
ended = threading and not threading.main_thread().is_alive()
answer = 0
if ended and package in ('mindspore', 'torch_npu', 'no caller'):
    answer = 1 + isinstance(getattr(sys, 'last_value', None), KeyboardInterrupt)
elif 'destroy_process_group' in functions:
    answer = int(isinstance(sys.exc_info()[1], (KeyboardInterrupt, SystemExit)))
)";

/// Python never interrupts the threads that a program starts, and a handler of the program's own
/// may mean it to go on.
constexpr const char* kMayWaitScript = R"(
import signal, threading
started = [t.ident for t in threading.enumerate() if not isinstance(t, threading._DummyThread)]
own_handler = signal.getsignal(signal.SIGINT) is not signal.default_int_handler
answer = int({} in started or (own_handler and not {:d}))
)";

using Object = void*;
using Tracer = int (*)(Object, void*, int, Object);

struct Functions {
#define PYTHON_FUNCTION(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = python_function<__VA_ARGS__>(#name)
  PYTHON_FUNCTION(PyGILState_Ensure, int());
  PYTHON_FUNCTION(PyGILState_Release, void(int));
  PYTHON_FUNCTION(PyErr_CheckSignals, int());
  PYTHON_FUNCTION(PyErr_Fetch, void(Object*, Object*, Object*));
  PYTHON_FUNCTION(PyErr_Restore, void(Object, Object, Object));
  PYTHON_FUNCTION(PyEval_SetTrace, void(Tracer, Object));
  PYTHON_FUNCTION(Py_AddPendingCall, int(int (*)(void*), void*));
  PYTHON_FUNCTION(Py_DecRef, void(Object));
  PYTHON_FUNCTION(PySys_GetObject, Object(const char*));
  PYTHON_FUNCTION(PyObject_CallFunctionObjArgs, Object(Object, ...));
  PYTHON_FUNCTION(Py_CompileString, Object(const char*, const char*, int));
  PYTHON_FUNCTION(PyEval_EvalCode, Object(Object, Object, Object));
  PYTHON_FUNCTION(PyDict_New, Object());
  PYTHON_FUNCTION(PyDict_GetItemString, Object(Object, const char*));
  PYTHON_FUNCTION(PyLong_AsLong, long(Object));
#undef PYTHON_FUNCTION
};

const Functions& python() {
  static const Functions functions;
  return functions;
}

struct Exception {
  /// Takes the thread's current exception, if it has one.
  static Exception take() {
    Exception taken;
    python().PyErr_Fetch(&taken.type, &taken.value, &taken.traceback);
    return taken;
  }

  void raise() const { python().PyErr_Restore(type, value, traceback); }

  Object type = nullptr;
  Object value = nullptr;
  Object traceback = nullptr;
};

/// Holds the interpreter's lock, and leaves the thread's current exception as it found it.
class Interpreter {
 public:
  Interpreter() : state_(python().PyGILState_Ensure()), outer_(Exception::take()) {}
  ~Interpreter() {
    outer_.raise();
    python().PyGILState_Release(state_);
  }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// The script's variable `answer`, or -1 if it raised.
  long run(const char* script) const {
    constexpr int kStatements = 257;  // Py_file_input
    // PyRun_String would make Python forget that it is to end by the signal.
    Object code = python().Py_CompileString(script, "<uncanny>", kStatements);
    Object variables = python().PyDict_New();
    Object result =
        code && variables ? python().PyEval_EvalCode(code, variables, variables) : nullptr;
    const long answer =
        result ? python().PyLong_AsLong(python().PyDict_GetItemString(variables, "answer")) : -1;
    for (Object each : {result, variables, code}) python().Py_DecRef(each);
    return answer;
  }

 private:
  int state_;
  Exception outer_;
};

/// The count of presses that the main thread is known to have acted on.
std::atomic<uint64_t> noticed = 0;

// For the main thread alone.
Exception undelivered;
Object displaced_tracer = nullptr;  ///< A debugger's, or None.

int deliver(void* /*unused*/) {
  if (undelivered.type == nullptr) return 0;
  // Taken first: an audit hook, such as filelock's, runs Python here, and so the pending call too.
  const Exception exception = std::exchange(undelivered, {});
  python().PyEval_SetTrace(nullptr, nullptr);
  python().Py_DecRef(python().PyObject_CallFunctionObjArgs(python().PySys_GetObject("settrace"),
                                                           displaced_tracer, nullptr));
  python().Py_DecRef(std::exchange(displaced_tracer, nullptr));
  exception.raise();
  return -1;
}

/// A client turns our error into an exception of its own, which `except KeyboardInterrupt` would
/// not catch. A trace function sees that exception before any `except` does, and can replace it.
/// Where the client only returns a code, the pending call comes first.
void deliver_current_exception_later() {
  undelivered = Exception::take();
  displaced_tracer =
      python().PyObject_CallFunctionObjArgs(python().PySys_GetObject("gettrace"), nullptr);
  python().PyEval_SetTrace([](Object, void*, int, Object) { return deliver(nullptr); }, nullptr);
  python().Py_AddPendingCall(deliver, nullptr);
}

/// One thread's question whether it may go on waiting after a press.
struct Inquiry {
  uint64_t press = 0;
  Deadline verdict_at;
  std::shared_ptr<std::atomic<bool>> may_wait;
};

Inquiry inquire(const CtrlC& pressed) {
  const auto notice = [](void* presses) {
    noticed = reinterpret_cast<uintptr_t>(presses);
    return 0;
  };
  python().Py_AddPendingCall(notice, reinterpret_cast<void*>(pressed.presses));
  const auto may_wait = std::make_shared<std::atomic<bool>>(false);
  // On a thread of its own, since the main thread may be waiting with the interpreter's lock held.
  std::thread([may_wait, script = format(kMayWaitScript, pthread_self(), pressed.is_repeated)] {
    if (python_is_running()) *may_wait = Interpreter().run(script.c_str()) == 1;
  }).detach();
  return {pressed.presses, Clock::now() + kTimeToNotice, may_wait};
}

}  // namespace

bool python_handler_raised(const CtrlC& pressed) {
  if (undelivered.type != nullptr) return true;
  // A press is counted just before Python hears of it, so one look could come too early.
  if (noticed.exchange(pressed.presses) == pressed.presses && !pressed.is_recent) return false;
  const Interpreter interpreter;
  if (python().PyErr_CheckSignals() == 0) return false;
  deliver_current_exception_later();
  return true;
}

bool holds_up_python(const CtrlC& pressed, uint64_t presses_before) {
  thread_local Inquiry inquiry;
  if (noticed == pressed.presses) return false;
  if (inquiry.press != pressed.presses) {
    if (pressed.presses == presses_before && !pressed.is_recent) return false;
    inquiry = inquire(pressed);
  }
  return Clock::now() > inquiry.verdict_at && !*inquiry.may_wait;
}

PythonExit python_exit() {
  const Interpreter interpreter;
  const long answer = interpreter.run(kExitScript);
  // Any signal's handler may have run, and raised, in the middle of the script.
  if (answer < 0) deliver_current_exception_later();
  if (answer <= 0) return PythonExit::None;
  return answer == 1 ? PythonExit::Ordinary : PythonExit::Interrupted;
}

}  // namespace uncanny::runtime
