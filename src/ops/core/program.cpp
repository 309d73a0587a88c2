#include "ops/core/program.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/integer_math.h"
#include "kernels/elementwise/axes.h"
#include "ops/core/plan.h"

namespace uncanny::ops {
namespace {

/// Small enough that the few registers in use stay in the first-level cache.
constexpr int64_t kRegisterBytes = 4096;

void find_largest_load(const Node& node, std::vector<const Node*>& seen, const Node*& largest) {
  if (std::ranges::count(seen, &node) > 0) return;
  seen.push_back(&node);
  if (node.kind == Node::Kind::Load &&
      (largest == nullptr || node.shape.product() > largest->shape.product())) {
    largest = &node;
  }
  for (const Node* operand : node.operands) {
    if (operand != nullptr) find_largest_load(*operand, seen, largest);
  }
}

}  // namespace

Sequence::Sequence(const Tensor& tensor, const Dims& shape, const Dims& order, DType block_type,
                   bool is_target)
    : tensor_(tensor),
      lengths_(kernels::reorder(shape, order)),
      strides_(kernels::reorder(tensor.expand(shape).strides, order)),
      element_size_(size_of(tensor.dtype)),
      block_element_size_(size_of(block_type)),
      converts_(tensor.dtype != block_type),
      is_target_(is_target),
      convert_(is_target ? block_type : tensor.dtype, is_target ? tensor.dtype : block_type) {
  kernels::merge_axes(lengths_, {&strides_});
}

bool Sequence::walks_like(const Sequence& other) const {
  return element_size_ == other.element_size_ && lengths_ == other.lengths_ &&
         strides_ == other.strides_;
}

std::byte* Sequence::find_block(const void* base, int64_t begin, int64_t count) const {
  if (converts_ || strides_[-1] != 1) return nullptr;
  if (lengths_.size() > 1) {
    if (begin % lengths_[-1] + count > lengths_[-1]) return nullptr;
    begin = dot(unravel(begin, lengths_), strides_);
  }
  return static_cast<std::byte*>(const_cast<void*>(base)) + begin * element_size_;
}

void Sequence::transfer(const void* base, int64_t begin, int64_t count, const void* block) const {
  auto* dense = static_cast<std::byte*>(const_cast<void*>(block));
  if (lengths_.size() == 1) {
    auto* strided =
        static_cast<std::byte*>(const_cast<void*>(base)) + begin * strides_[0] * element_size_;
    return is_target_ ? convert_(dense, 1, strided, strides_[0], count)
                      : convert_(strided, strides_[0], dense, 1, count);
  }
  Dims position = unravel(begin, lengths_);
  while (count > 0) {
    const int64_t run = std::min(count, lengths_[-1] - position[-1]);
    auto* strided =
        static_cast<std::byte*>(const_cast<void*>(base)) + dot(position, strides_) * element_size_;
    if (is_target_) {
      convert_(dense, 1, strided, strides_[-1], run);
    } else {
      convert_(strided, strides_[-1], dense, 1, run);
    }
    dense += run * block_element_size_;
    count -= run;
    position[-1] = lengths_[-1] - 1;
    advance(position, lengths_);
  }
}

Sequence::Repetition Sequence::repetition(int64_t block_length) const {
  if (lengths_.size() < 2 || strides_[-2] != 0) return {};
  const Repetition found{lengths_[-1], lengths_[-1] * lengths_[-2]};
  return found.row <= 2 * block_length && found.run >= 4 * block_length ? found : Repetition{};
}

/// Turns nodes into instructions, each shared subexpression once.
class Compiler {
 public:
  Compiler(Program& program, const Dims& shape, const Dims& order)
      : program_(program), shape_(shape), order_(order) {}

  /// Returns the instruction that gives the node's value as `wanted`.
  int compile(const Node& node, DType wanted) {
    for (const Compiled& entry : compiled_) {
      const bool same = entry.node == &node ||
                        (entry.node->kind == Node::Kind::Load && node.kind == Node::Kind::Load &&
                         entry.node->steps_before == node.steps_before &&
                         same_view(entry.node->tensor, node.tensor));
      if (same && entry.dtype == wanted) return entry.instruction;
    }
    const int instruction = emit_node(node, wanted);
    compiled_.push_back({&node, wanted, instruction});
    return instruction;
  }

  void assign_registers() {
    auto& instructions = program_.instructions_;
    const auto count = static_cast<int>(instructions.size());
    std::vector<int> last_use(count, count);
    for (int i = 0; i < count; ++i) {
      for (const int operand : instructions[i].operands) {
        if (operand >= 0 && !instructions[operand].is_fixed()) last_use[operand] = i;
      }
    }
    std::vector<int> busy_until;
    for (int i = 0; i < count; ++i) {
      const int from = instructions[i].is_fixed() ? 0 : i;
      const auto free = std::ranges::find_if(busy_until, [&](int until) { return until < from; });
      instructions[i].block = static_cast<int>(free - busy_until.begin());
      (free == busy_until.end() ? busy_until.emplace_back() : *free) = last_use[i];
    }
    program_.register_count_ = static_cast<int>(busy_until.size());
  }

 private:
  using Instruction = Program::Instruction;
  using Kind = Instruction::Kind;

  struct Compiled {
    const Node* node;
    DType dtype;
    int instruction;
  };

  int emit(const Instruction& instruction) {
    program_.instructions_.push_back(instruction);
    program_.block_length_ =
        std::min(program_.block_length_, kRegisterBytes / size_of(instruction.dtype));
    return static_cast<int>(program_.instructions_.size()) - 1;
  }

  int emit_constant(const Scalar& value, DType dtype) {
    Instruction instruction{.kind = Kind::Constant, .dtype = dtype, .convert = {dtype, dtype}};
    value.store(instruction.constant, dtype);
    return emit(instruction);
  }

  int emit_conversion(int operand, DType to) {
    const DType from = program_.instructions_[operand].dtype;
    if (from == to) return operand;
    return emit(
        {.kind = Kind::Convert, .dtype = to, .operands = {operand, -1, -1}, .convert = {from, to}});
  }

  int emit_load(const Node& node, DType wanted) {
    if (Plan::current().is_overwritten_since(node.tensor.slot, node.steps_before)) {
      internal_error("an expression was evaluated after its tensor had been overwritten");
    }
    program_.inputs_.emplace_back(node.tensor, shape_, order_, wanted, false);
    const int input = static_cast<int>(program_.inputs_.size()) - 1;
    const Kind kind = program_.inputs_.back().is_uniform() ? Kind::Uniform : Kind::Load;
    return emit({.kind = kind, .dtype = wanted, .input = input});
  }

  int emit_rounded(const Node& operand, DType dtype, DType wanted) {
    if (operand.kind != Node::Kind::Constant)
      return emit_conversion(compile(operand, dtype), wanted);
    double element[2];
    operand.value.store(element, dtype);
    return emit_constant(Scalar::load(element, dtype), wanted);
  }

  int emit_node(const Node& node, DType wanted) {
    if (node.kind == Node::Kind::Load) return emit_load(node, wanted);
    if (node.kind == Node::Kind::Constant) return emit_constant(node.value, wanted);
    if (node.kind == Node::Kind::Retype) return compile(*node.operands[0], wanted);
    if (node.kind == Node::Kind::Round) return emit_rounded(*node.operands[0], node.dtype, wanted);
    if (wanted != node.compute) return emit_conversion(compile(node, node.compute), wanted);
    Instruction instruction{.kind = Kind::Apply, .dtype = node.compute, .kernel = node.kernel};
    for (size_t i = 0; i < node.operands.size() && node.operands[i] != nullptr; ++i) {
      instruction.operands[i] = compile(*node.operands[i], node.compute);
    }
    return emit(instruction);
  }

  Program& program_;
  const Dims& shape_;
  const Dims& order_;
  std::vector<Compiled> compiled_;
};

Program::Program(const Expr& value, DType result_type, const Dims& shape, const Dims& order)
    : block_length_(std::max<int64_t>(shape.product(), 1)) {
  instructions_.reserve(8);
  Compiler compiler(*this, shape, order);
  compiler.compile(value.node(), result_type);
  compiler.assign_registers();
  memory_bytes_ = register_count_ * kRegisterBytes;
  for (const Instruction& instruction : instructions_) {
    if (instruction.kind != Instruction::Kind::Load) continue;
    const Sequence::Repetition repetition = inputs_[instruction.input].repetition(block_length_);
    if (repetition.row == 0) continue;
    const int64_t size = size_of(instruction.dtype);
    repeats_.resize(inputs_.size());
    repeats_[instruction.input] = {repetition, size, memory_bytes_};
    memory_bytes_ += round_up((block_length_ + repetition.row) * size, 64);
  }
}

Tensors Program::input_tensors() const {
  Tensors tensors;
  tensors.reserve(inputs_.size());
  for (const Sequence& input : inputs_) tensors.push_back(input.tensor());
  return tensors;
}

Program::Evaluator::Evaluator(const Program& program, const Frame& frame)
    : program_(program),
      memory_(program.memory_bytes_ +
              3 * std::ssize(program.instructions_) * int64_t{sizeof(int64_t)}),
      values_(reinterpret_cast<const void**>(&memory_[program.memory_bytes_])),
      bases_(values_ + program.instructions_.size()),
      filled_runs_(reinterpret_cast<int64_t*>(bases_ + program.instructions_.size())) {
  for (size_t i = 0; i < program.inputs_.size(); ++i) {
    bases_[i] = frame.in(program.inputs_[i].tensor());
    filled_runs_[i] = -1;
  }
  for (const Instruction& instruction : program.instructions_) {
    std::byte* block = &memory_[instruction.block * kRegisterBytes];
    if (instruction.kind == Instruction::Kind::Constant) {
      instruction.convert(instruction.constant, 0, block, 1, program.block_length_);
    } else if (instruction.kind == Instruction::Kind::Uniform) {
      program.inputs_[instruction.input].transfer(bases_[instruction.input], 0,
                                                  program.block_length_, block);
    }
  }
}

const void* Program::Evaluator::load(int input, int64_t begin, int64_t count, void* block) {
  const Sequence& sequence = program_.inputs_[input];
  if (const void* in_place = sequence.find_block(bases_[input], begin, count)) return in_place;
  if (!program_.repeats_.empty()) {
    const Repeats& repeats = program_.repeats_[input];
    const auto [row, run] = repeats.repetition;
    if (row > 0 && begin % run + count <= run) {
      std::byte* rows = &memory_[repeats.offset];
      if (std::exchange(filled_runs_[input], begin / run) != begin / run) {
        sequence.transfer(bases_[input], begin / run * run, program_.block_length_ + row, rows);
      }
      return rows + begin % row * repeats.element_size;
    }
  }
  sequence.transfer(bases_[input], begin, count, block);
  return block;
}

const void* Program::Evaluator::operator()(int64_t begin, int64_t count, void* target) {
  const size_t last = program_.instructions_.size() - 1;
  for (size_t i = 0; i <= last; ++i) {
    const Instruction& instruction = program_.instructions_[i];
    const auto operand = [&](int position) {
      return instruction.operands[position] < 0 ? nullptr : values_[instruction.operands[position]];
    };
    const bool to_target = i == last && target != nullptr && !instruction.is_fixed();
    void* block = to_target ? target : &memory_[instruction.block * kRegisterBytes];
    values_[i] = block;
    if (instruction.kind == Instruction::Kind::Apply) {
      instruction.kernel(operand(0), operand(1), operand(2), block, count);
    } else if (instruction.kind == Instruction::Kind::Convert) {
      instruction.convert(operand(0), block, count);
    } else if (instruction.kind == Instruction::Kind::Load) {
      values_[i] = load(instruction.input, begin, count, block);
    }
  }
  if (target == nullptr || values_[last] == target) return values_[last];
  return std::memcpy(target, values_[last], count * size_of(program_.instructions_[last].dtype));
}

Dims dominant_strides(const Expr& value) {
  std::vector<const Node*> seen;
  const Node* largest = nullptr;
  find_largest_load(value.node(), seen, largest);
  if (largest == nullptr) return contiguous_strides(value.shape());
  return largest->tensor.expand(value.shape()).strides;
}

}  // namespace uncanny::ops
