#include "ops/core/overflow.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <vector>

#include "base/parallel.h"
#include "ops/core/float_status.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"
#include "runtime/notice.h"

namespace uncanny::ops {
namespace {

/// A floating tensor at its address.
struct Numbers {
  Tensor view;
  void* first;
};

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return name.find(word) != name.npos; });
}

/// A quick look, which is exact for a dense tensor. For any other it says that there may be.
bool may_have_specials(const Numbers& numbers) {
  const auto [low, high] = extent_of(numbers.view);
  const DType dtype = numbers.view.dtype;
  if (high - low != numbers.view.numel() * size_of(dtype) || is_tiny_float(dtype)) return true;
  // Adding the exponent's lowest bit to a magnitude carries into the sign if the exponent is all
  // ones.
  const auto [signs, exponent_ones] = [&]() -> std::array<uint64_t, 2> {
    if (dtype == DType::Float64) return {0x8000000000000000, 0x0010000000000000};
    if (dtype == DType::Float32) return {0x8000000080000000, 0x0080000000800000};
    return {0x8000800080008000,
            dtype == DType::Float16 ? 0x0400040004000400U : 0x0080008000800080U};
  }();
  constexpr int64_t kWords = 32;
  constexpr int64_t kBlock = kWords * sizeof(uint64_t);
  const auto* bytes = static_cast<const std::byte*>(numbers.first) + low;
  const auto carries_in = [signs, exponent_ones](const std::byte* block) {
    uint64_t carries = 0;
    for (int64_t i = 0; i < kWords; ++i) {
      uint64_t word = 0;
      std::memcpy(&word, block + i * sizeof word, sizeof word);
      carries |= (word & ~signs) + exponent_ones;
    }
    return carries & signs;
  };
  const int64_t blocks = (high - low) / kBlock;
  std::array<std::byte, kBlock> rest{};
  std::copy(bytes + blocks * kBlock, bytes + (high - low), rest.begin());
  std::atomic<uint64_t> found = carries_in(rest.data());
  parallel_for(blocks, grain_for(kWords), [&](int64_t first, int64_t last) {
    uint64_t carries = 0;
    for (int64_t i = first; i < last; ++i) carries |= carries_in(bytes + i * kBlock);
    found |= carries;
  });
  return found != 0;
}

/// A plan over memory at hand, which is run once.
class Search {
 public:
  Tensor bind(const Numbers& numbers) {
    memory_.push_back(numbers.first);
    return plan_.add_argument("a result", numbers.view.dtype, numbers.view.shape,
                              numbers.view.strides);
  }

  /// Sets `found` if any element is true.
  void look_for(const Expr& condition, bool& found) {
    const Tensor flag = bind({{.dtype = DType::Bool}, &found});
    assign(flag, logical_or(flag, any(condition, all_axes(condition))));
  }

  void run() {
    plan_.finish();
    plan_.run(memory_, [](int /*argument*/, const Dims& /*shape*/) {});
  }

 private:
  Plan plan_;
  Plan::Scope scope_{plan_};
  std::vector<void*> memory_;
};

Expr is_special(const Tensor& x) { return logical_or(is_nan(x), is_inf(x)); }

bool is_finite(const Numbers& numbers) {
  if (!may_have_specials(numbers)) return true;
  bool found = false;
  Search search;
  search.look_for(is_special(search.bind(numbers)), found);
  search.run();
  return !found;
}

bool broadcasts_to(const Dims& shape, const Dims& target) {
  if (shape.size() > target.size()) return false;
  for (int axis = -shape.size(); axis < 0; ++axis) {
    if (shape[axis] != 1 && shape[axis] != target[axis]) return false;
  }
  return true;
}

/// Minus infinity does not count where an input has it too, as when a mask is added to attention's
/// scores. It does in a single number, which is more likely a loss.
Expr overflows_in(const Tensor& output, const Tensors& inputs) {
  constexpr double kMasked = -std::numeric_limits<double>::infinity();
  Expr found = is_special(output);
  for (const Tensor& input : inputs) {
    if (output.numel() == 1 || !broadcasts_to(input.shape, output.shape)) continue;
    found = where(logical_and(input == kMasked, output == kMasked), false, found);
  }
  return found;
}

/// `were_finite` speaks for any inputs that have been overwritten.
void treat(std::string_view operator_name, const NumberFormats& formats, const Numbers& output,
           std::span<const Numbers> inputs, bool were_finite) {
  if (!may_have_specials(output)) return;
  bool has_overflowed = false;
  Search search;
  Tensors operands;
  for (const Numbers& input : inputs) operands.push_back(search.bind(input));
  const Tensor result = search.bind(output);
  search.look_for(overflows_in(result, operands), has_overflowed);
  if (formats.saturates) {
    const double largest = largest_finite(result.dtype);
    assign(result, where(is_nan(result), 0, clamp(result, -largest, largest)));
  }
  search.run();
  if (!has_overflowed) return;
  note_overflow();
  if (!formats.names_overflows || !were_finite || !std::ranges::all_of(inputs, is_finite)) return;
  announce(runtime::Notice{
      runtime::Notice::Kind::Overflow, "overflow", std::string(operator_name),
      format("from finite inputs, a result in {} {}", result.dtype,
             formats.saturates ? "saturates: an infinity becomes the largest number, and a NaN zero"
                               : "has an infinity or a NaN")});
}

}  // namespace

bool may_overflow(std::string_view operator_name, const Tensors& inputs, const Tensor& output) {
  if (!is_floating(output.dtype) || output.numel() == 0) return false;
  const bool only_places =
      has_word(operator_name,
               {"Broadcast", "Cache",   "Cast",   "Cat",    "Concat",  "Copy",      "Embedding",
                "Expand",    "Fill",    "Flip",   "Gather", "Index",   "Move",      "Pack",
                "Pad",       "Permute", "Repeat", "Roll",   "Scatter", "Select",    "Slice",
                "Sort",      "Split",   "Stack",  "Tile",   "Topk",    "TransData", "Transpose",
                "Tril",      "Triu",    "Unpack", "Where"}) &&
      !has_word(operator_name,
                {"Add", "Backward", "Bag", "Conv", "Grad", "Norm", "Reduce", "Rotary"});
  return !only_places || std::ranges::any_of(inputs, [&](const Tensor& input) {
    return is_floating(input.dtype) && largest_finite(input.dtype) > largest_finite(output.dtype);
  });
}

void watch_result(const Tensor& result, const Tensors& inputs) {
  Tensors reads = inputs;
  reads.push_back(result);
  step(reads, {result}, [=, formats = NumberFormats::current()](const Frame& frame) {
    if (!formats.watches() && !float_status_is_watched()) return;
    std::vector<Numbers> operands;
    for (const Tensor& input : inputs)
      operands.push_back({input, const_cast<void*>(frame.in(input))});
    treat(formats.operator_name, formats, {result, frame.out(result)}, operands, true);
  });
}

void run_watching_results(std::string_view operator_name, const Plan& plan,
                          std::span<void* const> addresses, ShapeSink report_shape, void* arena) {
  if (!plan.formats.watches() && !float_status_is_watched())
    return plan.run(addresses, report_shape, arena);
  const std::vector<Plan::Argument>& arguments = plan.arguments();
  Tensors views;
  for (const Plan::Argument& argument : arguments) {
    if (argument.is_read) views.push_back(argument.view);
  }
  std::vector<int> outputs;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (arguments[i].is_written && may_overflow(operator_name, views, arguments[i].view))
      outputs.push_back(i);
  }
  std::vector<Numbers> inputs;
  bool were_finite = true;
  for (size_t i = 0; i < arguments.size() && !outputs.empty(); ++i) {
    if (!arguments[i].is_read || !is_floating(arguments[i].view.dtype)) continue;
    const Numbers input{arguments[i].view, addresses[i]};
    // A client may pass one tensor as an input and as an output.
    if (std::ranges::none_of(outputs,
                             [&](int output) { return addresses[output] == addresses[i]; })) {
      inputs.push_back(input);
    } else if (plan.formats.names_overflows) {
      were_finite = were_finite && is_finite(input);
    }
  }
  // The rest of an output whose shape depends on values was never written.
  const auto note_shape = [&](int argument, const Dims& shape) {
    std::erase(outputs, argument);
    report_shape(argument, shape);
  };
  plan.run(addresses, note_shape, arena);
  for (const int i : outputs) {
    treat(operator_name, plan.formats, {arguments[i].view, addresses[i]}, inputs, were_finite);
  }
}

}  // namespace uncanny::ops
