// An expression compiled to a list of block loops. Private to the core and to kernels that fuse an
// expression into a loop of their own.
#pragma once

#include <cstddef>
#include <vector>

#include "base/scratch.h"
#include "kernels/elementwise/convert.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"

namespace uncanny::ops {

/// A view as a sequence: its elements in the order in which a program visits positions.
class Sequence {
 public:
  /// Broadcasts `tensor` to `shape`, and walks the axes in `order`, outermost first. Its elements
  /// are exchanged as `block_type`, which is converted to the tensor's if `is_target`.
  Sequence(const Tensor& tensor, const Dims& shape, const Dims& order, DType block_type,
           bool is_target);

  const Tensor& tensor() const { return tensor_; }
  bool walks_like(const Sequence& other) const;
  bool is_uniform() const { return lengths_.size() == 1 && strides_[0] == 0; }

  /// Where elements [begin, begin + count) lie, if they are a dense block as they are. Else null.
  std::byte* find_block(const void* base, int64_t begin, int64_t count) const;

  /// Copies elements [begin, begin + count) into the block, or out of it for a target.
  void transfer(const void* base, int64_t begin, int64_t count, const void* block) const;

  /// A row that comes many times running, as a bias does. Both are zero if there is none.
  struct Repetition {
    int64_t row = 0;
    int64_t run = 0;  ///< The elements until another row comes.
  };
  Repetition repetition(int64_t block_length) const;

 private:
  Tensor tensor_;
  Dims lengths_;
  Dims strides_;
  int64_t element_size_;
  int64_t block_element_size_;
  bool converts_;
  bool is_target_;
  kernels::Converter convert_;
};

class Program {
 public:
  /// The most elements that one evaluation can give.
  int64_t block_length() const { return block_length_; }

  /// Visits the positions of `shape`, to which `value` is broadcast, with its axes in `order`.
  /// Results are of type `result_type`.
  Program(const Expr& value, DType result_type, const Dims& shape, const Dims& order);

  const std::vector<Sequence>& inputs() const { return inputs_; }
  Tensors input_tensors() const;

  /// A rough count of simple operations per element.
  int64_t cost() const { return std::ssize(instructions_); }

  /// One thread's registers.
  class Evaluator {
   public:
    Evaluator(const Program& program, const Frame& frame);

    /// Computes elements [begin, begin + count). They go to `target` if it is given; the result
    /// says where they are, and is good until the next call.
    const void* operator()(int64_t begin, int64_t count, void* target = nullptr);

   private:
    const void* load(int input, int64_t begin, int64_t count, void* block);

    const Program& program_;
    Scratch<std::byte> memory_;
    const void** values_;   ///< By instruction.
    const void** bases_;    ///< By input.
    int64_t* filled_runs_;  ///< By input: the run of which its repeats hold the row, or -1.
  };

 private:
  friend class Compiler;

  struct Instruction {
    /// A Uniform is the load of one value for all positions.
    enum class Kind : uint8_t { Load, Uniform, Constant, Convert, Apply };

    /// Whether its register is filled once, before anything else runs.
    bool is_fixed() const { return kind == Kind::Uniform || kind == Kind::Constant; }

    Kind kind;
    DType dtype;
    int operands[3] = {-1, -1, -1};  ///< Earlier instructions.
    int input = -1;
    int block = -1;  ///< The register that holds its result.
    kernels::BlockKernel kernel = nullptr;
    kernels::Converter convert;
    alignas(8) std::byte constant[16]{};
  };

  /// A block of a repeating input is a part of its repeats, which are written once for each run.
  struct Repeats {
    Sequence::Repetition repetition;
    int64_t element_size = 0;
    int64_t offset = 0;  ///< In an evaluator's memory.
  };

  std::vector<Instruction> instructions_;
  std::vector<Repeats> repeats_;  ///< By input. Empty if none repeats.
  int64_t memory_bytes_ = 0;      ///< For registers and repeats.
  std::vector<Sequence> inputs_;
  int register_count_ = 0;
  int64_t block_length_ = 0;
};

/// The strides, over `value`'s shape, of the largest tensor that it reads.
Dims dominant_strides(const Expr& value);

}  // namespace uncanny::ops
