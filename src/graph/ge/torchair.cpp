#include "graph/ge/torchair.h"

#include <charconv>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "acl/acl_base.h"
#include "base/text.h"
#include "ops/matmul/matmul.h"
#include "ops/schema/declare.h"
#include "runtime/notice.h"

namespace uncanny::ops {

/// The product x1 x2, which is the gradient of `operand`. If that is a single matrix, the product
/// is summed over the batch.
OP_TYPE(MatMulGrad, (In, x1), (In, x2), (TypeOf, operand), (Out, y), (Like, Matmul)) {
  require_rank(x1, 2, Dims::kCapacity);
  require_rank(x2, 2, Dims::kCapacity);
  const Dims batch = broadcast_shapes(x1.shape.slice(0, -2), x2.shape.slice(0, -2));
  if (operand.shape.slice(0, -2).product() != 1) return matmul(x1, x2);
  if (batch.product() > 1) {
    announce(runtime::Notice{
        runtime::Notice::Kind::ClientDefect, "torchair-gradient", "MatMulGrad",
        "torchair does not sum the gradient of a matrix over the batch that it multiplies. "
        "Uncanny does, and a card would probably not. Flatten the batch before the product"});
  }
  const int64_t depth = batch.product() * x2.shape[-2];
  const auto stacked = [&](const Tensor& x) {
    return x.expand(join(batch, x.shape.slice(-2))).reshape({depth, x.shape[-1]});
  };
  return matmul(stacked(x1.transpose()).transpose(), stacked(x2)).reshape(operand.shape);
}

}  // namespace uncanny::ops

namespace uncanny::graph::ge {
namespace {

/// Whether the op's first output is that of this operator of PyTorch's.
bool stands_for(const Op& op, std::string_view aten_name) {
  return read_notes(op.first_descriptor).text("_fx_tensor_name").find(aten_name) !=
         std::string_view::npos;
}

class Producers {
 public:
  explicit Producers(const std::vector<Op>& ops) {
    for (const Op& op : ops) by_name_.emplace(op.name, &op);
  }

  /// Null unless the input is given, and made by an op of this type.
  const Op* of(const Op& op, size_t input, std::string_view type) const {
    const auto found =
        input < op.inputs.size() ? by_name_.find(op.inputs[input].producer) : by_name_.end();
    return found != by_name_.end() && found->second->type == type ? found->second : nullptr;
  }

 private:
  std::unordered_map<std::string, const Op*> by_name_;
};

/// torchair gives the gradients of a matmul as two products, each after a Transpose of the other
/// operand. It forgets to sum that of a single matrix over the batch, which PyTorch expects. So
/// each product is told which operand it is for.
void sum_product_gradients(std::vector<Op>& ops) {
  const auto is_gradient = [](const Op& op) {
    return op.type == "BatchMatMul" && op.inputs.size() == 2 &&
           stands_for(op, "aten.matmul_backward");
  };
  const auto is_transpose = [](const Op& op) {
    return op.type == "Transpose" && !op.inputs.empty();
  };
  for (size_t i = 0; i + 3 < ops.size(); ++i) {
    Op& of_left = ops[i + 1];
    Op& of_right = ops[i + 3];
    if (!is_transpose(ops[i]) || !is_transpose(ops[i + 2]) || of_left.type != of_right.type ||
        !(is_gradient(of_left) || is_gradient(of_right))) {
      continue;
    }
    of_left.type = of_right.type = "MatMulGrad";
    of_left.attributes = of_right.attributes = {};
    of_left.inputs.push_back(ops[i + 2].inputs[0]);
    of_right.inputs.push_back(ops[i].inputs[0]);
  }
}

/// The types Gelu and GeluGrad are the approximation by tanh, but stand for PyTorch's default.
void make_gelu_exact(std::vector<Op>& ops) {
  for (Op& op : ops) {
    if (op.type == "Gelu" && stands_for(op, "aten.gelu")) op.type = "GeluV2";
    if (op.type != "GeluGrad" || !stands_for(op, "aten.gelu")) continue;
    op.type = "GeluGradV2";
    op.inputs.resize(2);
  }
}

/// A view of another element type scales the last axis. Bitcast alone would add or remove one.
void keep_viewed_ranks(std::vector<Op>& ops) {
  for (Op& op : ops) {
    if (op.type == "Bitcast" && stands_for(op, "aten.view.dtype"))
      op.attributes.set_integer("keep_dim", 1);
  }
}

/// BatchNormV3 gives the running statistics and then the batch's. torchair, which passes copies of
/// the running ones, takes the outputs in PyTorch's order, which is the other way round.
void swap_batch_statistics(std::vector<Op>& ops) {
  const Producers producers(ops);
  std::unordered_set<std::string> swapped;
  for (const Op& op : ops) {
    if (op.type == "BatchNormV3" && op.attributes.integer("is_training", 1) != 0 &&
        op.output_count == 5 && producers.of(op, 3, "TensorMove")) {
      swapped.insert(op.name);
      announce(runtime::Notice{
          runtime::Notice::Kind::ClientDefect, "torchair-batch-norm", "BatchNormV3",
          "torchair takes the running statistics and the batch's in the wrong order. Uncanny "
          "swaps them back, and a card would probably not. Train batch norm in eager mode"});
    }
  }
  for (Op& op : ops) {
    for (Reference& input : op.inputs) {
      if (input.output > 0 && swapped.contains(input.producer))
        input.output += input.output < 3 ? 2 : -2;
    }
  }
}

/// The Python number that torchair made a constant from, as it notes beside the rounded one.
std::string_view written_form(const Op* constant) {
  return constant != nullptr ? constant->attributes.text("_readable_value") : "";
}

std::optional<Array> unrounded(const Op& constant, bool is_end) {
  const std::string_view text = written_form(&constant);
  if (is_integer(constant.attributes.tensor("value").dtype)) {
    if (const auto whole = parse_integer(text)) return Array::of(*whole, DType::Int64);
    if (!is_end) return std::nullopt;
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return Array::of(number, DType::Float64);
}

/// torchair rounds a range's bounds to the result's type, but PyTorch counts with them as they were
/// written: 0.7 goes into 3.5 five times, and its nearest float32 a little more often.
void unround_ranges(std::vector<Op>& ops) {
  constexpr size_t kStart = 0, kEnd = 1, kStep = 2;
  const Producers producers(ops);
  std::vector<Op> added;
  for (Op& op : ops) {
    if (op.type != "Range" || op.inputs.size() != 3) continue;
    const Op* step = producers.of(op, kStep, "Const");
    Op range = op;
    range.name += "/unrounded";
    for (const size_t i : {kStart, kEnd, kStep}) {
      const Op* cast = producers.of(op, i, "Cast");
      if (cast && !cast->inputs.empty() && !written_form(step).empty())
        range.inputs[i] = cast->inputs[0];
      const Op* constant = producers.of(op, i, "Const");
      const std::optional<Array> value = constant ? unrounded(*constant, i == kEnd) : std::nullopt;
      if (!value) continue;
      range.inputs[i] = {format("{}/{}", range.name, i)};
      added.push_back({.name = range.inputs[i].producer, .type = "Const", .output_count = 1});
      added.back().attributes.set(Attribute::of_tensor("value", *value));
    }
    // Where PyTorch was given no step, torchair passes an int32 one, and casts the result itself.
    const bool is_cast_later =
        written_form(step) == "1" && step->attributes.tensor("value").dtype == DType::Int32;
    op.type = is_cast_later ? "Identity" : "CastLike";
    op.attributes = {};
    op.inputs = {{range.name}, op.inputs[kStart]};
    op.inputs.resize(is_cast_later ? 1 : 2);
    added.push_back(std::move(range));
  }
  ops.insert(ops.end(), added.begin(), added.end());
}

/// PyTorch packs 4-bit integers into int32, and so do our operators. torchair puts a Bitcast to a
/// card's int4 before each of them and one from it after, with reshapes to match. Those are
/// skipped.
void keep_int4_packed(std::vector<Op>& ops) {
  const Producers producers(ops);
  const auto source = [&](const Op* op, std::string_view type) {
    return op != nullptr ? producers.of(*op, 0, type) : nullptr;
  };
  const auto unpacks = [](const Op* op) {
    return op != nullptr && op->type == "Bitcast" && op->attributes.integer("type", 0) == ACL_INT4;
  };
  std::unordered_set<std::string_view> quantizers;
  for (const Op& op : ops) {
    if (op.type.find("Quant") != std::string::npos &&
        op.attributes.integer("dst_type", 0) == ACL_INT4) {
      quantizers.insert(op.name);
    }
  }
  // Each op that is skipped, and the one whose input it stands for.
  std::vector<std::pair<Op*, const Op*>> skipped;
  for (Op& op : ops) {
    const Op* cast = op.type == "Reshape" ? source(&op, "Bitcast") : nullptr;
    const Op* before_cast = source(cast, "Reshape");
    if (unpacks(&op) && op.attributes.integer("keep_dim", 0) != 0) {
      skipped.emplace_back(&op, &op);
    } else if (unpacks(cast)) {
      skipped.emplace_back(&op, cast);
    } else if (before_cast != nullptr && !before_cast->inputs.empty() &&
               quantizers.contains(before_cast->inputs[0].producer)) {
      skipped.emplace_back(&op, before_cast);
    }
  }
  for (const auto& [op, first] : skipped) {
    if (first->inputs.empty()) continue;
    op->inputs = {Reference(first->inputs[0])};
    op->type = "Identity";
    op->attributes = {};
  }
}

}  // namespace

void restore_pytorch_meaning(std::vector<Op>& ops) {
  sum_product_gradients(ops);
  make_gelu_exact(ops);
  keep_viewed_ranks(ops);
  swap_batch_statistics(ops);
  unround_ranges(ops);
  keep_int4_packed(ops);
}

}  // namespace uncanny::graph::ge
