// The interface between Uncanny and the libraries of an operator package.
//
// A package's code is C++11 with either std::string, and has its own C++ library, so only plain
// data crosses. Installed packages rely on these layouts: a change needs new numbers in the names
// of the exported functions. Those names also tell our packages from ones built for a card.
#ifndef UNCANNY_REGISTER_HOST_INTERFACE_H
#define UNCANNY_REGISTER_HOST_INTERFACE_H

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>

/// Defines a function in a header, and exports it from each library that includes that.
#define UNCANNY_HOST_EXPORT extern "C" __attribute__((visibility("default"), used)) inline
/// For a function whose static variables must not be shared with another package's.
#define UNCANNY_HOST_PRIVATE __attribute__((visibility("hidden"))) inline

#define UNCANNY_HOST_JOIN(a, b) a##b
#define UNCANNY_HOST_NUMBERED(name, number) UNCANNY_HOST_JOIN(name, number)
#define UNCANNY_HOST_UNIQUE __attribute__((unused)) UNCANNY_HOST_NUMBERED(uncanny_at_, __COUNTER__)

namespace uncanny_host {

constexpr int kMostAxes = 25;

struct Operand {
  int32_t dtype;
  int32_t format;
  int32_t rank;
  int64_t dims[kMostAxes];
  const void* values;  ///< Null unless the definition says ValueDepend.
};

/// The tensors of one input or output: none if it is left out, and any number if it is dynamic.
struct Port {
  Operand* members;
  size_t count;
};

/// Flags are integers.
struct Attribute {
  enum class Form : int32_t { Integer, Real, Text, Integers, Reals };

  const char* name;
  Form form;
  const void* values;  ///< Of int64_t, float or char. A text ends in a null character.
  size_t count;
};

struct Tiling {
  void* data;
  size_t capacity;
  size_t size;  ///< As the tiling function gave it, even if that is above the capacity.
  uint64_t key;
  uint32_t blocks;
  uint64_t workspace_bytes;
};

/// How a function of the user's ended.
struct Outcome {
  uint32_t status;
  char exception[256];  ///< Empty unless it threw.
};

/// A call of one of an operator's host functions. The lists follow its definition.
struct Call {
  enum class Job : int32_t { InferTypes, InferShapes, Tile };

  const char* type;
  Job job;
  const Port* inputs;
  const Port* outputs;
  const Attribute* attributes;
  Tiling tiling;
  Outcome outcome;
  bool absent_inputs_keep_places;  ///< As in an aclnn call, and not in a graph.
};

/// A node of an ONNX model, for a plugin to translate.
struct Translation {
  size_t plugin;  ///< Its position in the library's list.
  const char* node_name;
  const char* origin;
  const Attribute* attributes;
  size_t attribute_count;
  void* receiver;
  void (*receive)(void* receiver, const Attribute* attribute);
  Outcome outcome;
};

/// One run of a kernel, on the calling thread. There is an address for each of its parameters.
struct KernelRun {
  uint32_t blocks;
  uint64_t key;
  void* workspace;
  void* const* addresses;
};

/// An argument of a generated aclnn function.
union Argument {
  Argument(const void* value) : pointer(value) {}
  Argument(int64_t value) : integer(value) {}
  Argument(bool value) : integer(value ? 1 : 0) {}
  Argument(double value) : real(value) {}

  const void* pointer;
  int64_t integer;
  double real;
};

/// No exception may leave a package's library.
template <class Function>
void Attempt(Outcome& outcome, Function function) {
  outcome = Outcome{0xFFFFFFFF, {}};
  try {
    outcome.status = function();
  } catch (const std::exception& error) {
    std::snprintf(outcome.exception, sizeof(outcome.exception), "an exception: %s", error.what());
  } catch (...) {
    std::snprintf(outcome.exception, sizeof(outcome.exception), "an exception");
  }
}

#pragma GCC visibility push(default)
extern "C" {

/// The two halves of a generated aclnn call. `signature` is the C types of the arguments.
int uncanny_package_plan(const char* type, const char* signature, const Argument* arguments,
                         uint64_t* workspace_size, void* executor);
int uncanny_package_launch(const char* type, void* executor, void* stream);

/// Makes this thread's next call of a kernel run it at once, as part of a stream's current task.
void uncanny_aicore_run_next_here(const KernelRun* run);
}
#pragma GCC visibility pop

}  // namespace uncanny_host

#endif
