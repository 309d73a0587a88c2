#include "ops/matmul/einsum.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "ops/core/reduce.h"
#include "ops/matmul/matmul.h"

namespace uncanny::ops {
namespace {

/// The axes under an ellipsis get the labels up to this one, which no letter has.
constexpr char kLastBroadcastLabel = Dims::kCapacity;

bool has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }

/// The labels that are, or are not, among `others`.
std::string filtered(std::string_view labels, std::string_view others, bool among) {
  std::string kept;
  for (const char label : labels) {
    if (has(others, label) == among) kept += label;
  }
  return kept;
}

std::string broadcast_labels(int64_t count) {
  std::string labels;
  while (count > 0) labels += static_cast<char>(kLastBroadcastLabel - --count);
  return labels;
}

/// The letters of a term, with `ellipsis` in the place of its dots.
std::string parse_term(std::string_view text, std::string_view ellipsis) {
  std::string labels;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (text.substr(i).starts_with("...")) {
      labels += ellipsis;
      i += 2;
    } else if (letter != ' ') {
      require((letter | 32) >= 'a' && (letter | 32) <= 'z', "the term {:?} is malformed", text);
      labels += letter;
    }
  }
  return labels;
}

/// A tensor with a different label on each axis.
struct Term {
  Tensor tensor;
  std::string labels;

  Dims axes(std::string_view wanted) const {
    Dims found;
    for (const char label : wanted) found.push_back(static_cast<int64_t>(labels.find(label)));
    return found;
  }

  Tensor arranged(std::string_view order) const { return tensor.permute(axes(order)); }

  Term summed_to(std::string_view needed) const {
    const std::string others = filtered(labels, needed, false);
    if (others.empty()) return *this;
    return {sum(tensor, axes(others)), filtered(labels, needed, true)};
  }
};

/// A label that repeats takes a diagonal.
Term make_term(std::string_view text, Tensor tensor) {
  const int64_t unnamed = tensor.rank() - std::ssize(parse_term(text, ""));
  std::string labels = parse_term(text, broadcast_labels(unnamed));
  require(std::ssize(labels) == tensor.rank(), "the term {:?} does not fit the shape {}", text,
          tensor.shape);
  for (int axis = tensor.rank() - 1; axis > 0; --axis) {
    const auto first = static_cast<int64_t>(labels.find(labels[axis]));
    if (first == axis) continue;
    require(tensor.shape[first] == tensor.shape[axis], "the term {:?} does not fit the shape {}",
            text, tensor.shape);
    tensor.strides[first] += tensor.strides[axis];
    tensor.shape.erase(axis);
    tensor.strides.erase(axis);
    labels.erase(axis, 1);
  }
  return {tensor, labels};
}

Term contract(Term a, Term b, const std::string& needed,
              FunctionRef<void(const Tensor&, const Tensor&)> check_product) {
  a = a.summed_to(needed + b.labels);
  b = b.summed_to(needed + a.labels);
  const std::string shared = filtered(a.labels, b.labels, true);
  const std::string batch = filtered(shared, needed, true);
  const std::string inner = filtered(shared, needed, false);
  const std::string rows = filtered(a.labels, shared, false);
  const std::string columns = filtered(b.labels, shared, false);
  const Tensor left = a.arranged(batch + inner + rows);
  const Tensor right = b.arranged(batch + inner + columns);

  const int64_t common_rank = std::ssize(shared);
  const Dims common =
      broadcast_shapes(left.shape.slice(0, common_rank), right.shape.slice(0, common_rank));
  const Dims batch_shape = common.slice(0, std::ssize(batch));
  const auto as_matrices = [&](const Tensor& x) {
    const Dims own = x.shape.slice(common_rank);
    return x.expand(join(common, own))
        .reshape({batch_shape.product(), common.slice(std::ssize(batch)).product(), own.product()});
  };
  const Dims shape =
      join(batch_shape, join(left.shape.slice(common_rank), right.shape.slice(common_rank)));
  const Tensor first = as_matrices(left).transpose();
  const Tensor second = as_matrices(right);
  if (!inner.empty()) check_product(first, second);
  return {matmul(first, second).reshape(shape), batch + rows + columns};
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands,
              FunctionRef<void(const Tensor&, const Tensor&)> check_product) {
  constexpr size_t kMostOperands = 64;
  const size_t arrow = equation.find("->");
  const std::vector<std::string_view> texts = split(equation.substr(0, arrow), ',');
  require(texts.size() == operands.size() && texts.size() <= kMostOperands,
          "the equation {:?} must have a term for each of {} operands, and at most {}", equation,
          operands.size(), kMostOperands);
  std::vector<Term> terms;
  std::string all;
  std::string letters;
  for (size_t i = 0; i < texts.size(); ++i) {
    all += terms.emplace_back(make_term(texts[i], operands[i])).labels;
    letters += parse_term(texts[i], "");
  }

  const std::string ellipsis = filtered(broadcast_labels(Dims::kCapacity), all, true);
  std::string result = ellipsis;
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::ranges::count(letters, label) == 1) result += label;
  }
  if (arrow != std::string::npos) result = parse_term(equation.substr(arrow + 2), ellipsis);
  require(filtered(result, all, false).empty(),
          "the result of {:?} has a label that no operand has", equation);

  Term total = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = result;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    total = contract(total, terms[i], needed, check_product);
  }
  return total.summed_to(result).arranged(result);
}

}  // namespace uncanny::ops
