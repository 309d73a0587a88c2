// Rotary position embedding in all its forms.

#include "ops/transformer/rotary.h"

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/selection.h"
#include "ops/matmul/matmul.h"

namespace uncanny::ops {
namespace {

/// Splits the last axis into three, with the two of each pair along the middle one.
Tensor as_pairs(const Tensor& tensor, Pairing pairing) {
  require_rank(tensor, 1, 8);
  const int64_t length = tensor.shape[-1];
  const int64_t multiple = pairing == Pairing::Quarters ? 4 : 2;
  require(length % multiple == 0, "the last dimension of {} must be a multiple of {}, but is {}",
          name_of(tensor), multiple, length);
  if (pairing == Pairing::Neighbours) return tensor.split_axis(-1, {length / 2, 2, 1});
  return tensor.split_axis(-1, {multiple / 2, 2, length / multiple});
}

/// The input's pairs, lined up with those of the result.
Tensor input_pairs(const Tensor& x, Pairing pairing) {
  if (pairing != Pairing::NeighboursApart) return as_pairs(x, pairing);
  return as_pairs(x, Pairing::Neighbours).transpose(-3, -1);
}

/// (a, b) becomes (-b, a) if `swapped` is (b, a).
Expr quarter_turn(const Expr& swapped) {
  constexpr int8_t kSigns[] = {-1, 1};
  return swapped * constant(kSigns, {2, 1}, DType::Int8);
}

Tensor angle_pairs(const Tensor& table, const Tensor& x, Pairing pairing) {
  require_floating(x);
  require_floating(table);
  require(table.size(-1) == x.size(-1), "the last dimension of {} must be {}, but its shape is {}",
          name_of(table), x.size(-1), table.shape);
  return as_pairs(table.expand(x.shape), pairing);
}

void rotate_into(const Tensor& target, const Tensor& x, const Tensor& cos, const Tensor& sin,
                 Pairing pairing) {
  require_shape(target, x.shape);
  const Tensor pairs = input_pairs(x, pairing);
  store(as_pairs(target, pairing), pairs * angle_pairs(cos, x, pairing) +
                                       quarter_turn(pairs.flip(-2)) * angle_pairs(sin, x, pairing));
}

/// For each frequency, the row of `positions` that it follows: time, height or width.
Ints frequency_rows(const Ints& sections, int64_t frequencies, bool interleaved) {
  int64_t total = 0;
  for (const int64_t length : sections) total += length >= 0 && length <= frequencies ? length : -1;
  Ints rows;
  for (int64_t row = 0; total == frequencies && row < std::ssize(sections); ++row) {
    if (sections[row] > 0) rows.insert(rows.end(), sections[row], row);
  }
  require(std::ssize(rows) == frequencies, "mropeSection must add up to {}, but is {}", frequencies,
          format_list(sections));
  if (!interleaved) return rows;
  const int64_t period = std::ssize(sections);
  for (int64_t i = 0; i < frequencies; ++i)
    rows[i] = i / period < sections[i % period] ? i % period : 0;
  return rows;
}

/// [tokens, 2, frequencies]: each token's cosines, then its sines.
Tensor look_up_angles(const Tensor& cache, const Tensor& positions, const Ints& sections,
                      bool interleaved) {
  require_rank(cache, 2);
  require_rank(positions, 1, 2);
  require_integer(positions);
  const Tensor table = as_pairs(cache, Pairing::Halves).squeeze(1);
  const Tensor angles = Selection::slices(table, 0, positions, Negatives::Fault).read();
  if (positions.rank() == 1) return angles;
  require(std::ssize(sections) == positions.shape[0],
          "mropeSection must have an entry for each of the {} rows of positions, but is {}",
          positions.shape[0], format_list(sections));
  const Tensor rows = constant(frequency_rows(sections, table.shape[-1], interleaved));
  return Selection::elements(angles, 0, rows.expand(angles.shape.with(0, 1))).read().squeeze(0);
}

/// `x` is [tokens, heads * head_size]. What the angles do not reach of each head is copied.
void rotate_heads(const Tensor& out, const Tensor& x, const Tensor& angles, int64_t head_size,
                  bool halves) {
  const int64_t tokens = angles.shape[0];
  const int64_t turned = 2 * angles.shape[2];
  require(x.rank() == 2 && x.shape[0] == tokens && head_size >= turned && head_size > 0 &&
              x.shape[1] % head_size == 0,
          "{} must be {} tokens of whole heads of headSize = {} >= {} values, but has shape {}",
          name_of(x), tokens, head_size, turned, x.shape);
  require_shape(out, x.shape);
  const auto for_both_of_a_pair = [&](const Tensor& values) {
    const Dims shape = halves ? Dims{tokens, 2, turned / 2} : Dims{tokens, turned / 2, 2};
    return values.unsqueeze(halves ? 1 : 2).expand(shape).reshape({tokens, 1, turned});
  };
  const Tensor heads = x.split_axis(1, {x.shape[1] / head_size, head_size});
  const Tensor target = out.split_axis(1, heads.shape.slice(1));
  rotate_into(target.narrow(2, 0, turned), heads.narrow(2, 0, turned),
              for_both_of_a_pair(angles.select(1, 0)), for_both_of_a_pair(angles.select(1, 1)),
              halves ? Pairing::Halves : Pairing::Neighbours);
  assign(target.narrow(2, turned, head_size - turned), heads.narrow(2, turned, head_size - turned));
}

}  // namespace

Pairing pairing_from_code(int64_t mode) {
  return from_code<Pairing>("mode", mode,
                            {{0, "half", Pairing::Halves},
                             {1, "interleave", Pairing::Neighbours},
                             {2, "quarter", Pairing::Quarters},
                             {3, "interleave-half", Pairing::NeighboursApart}});
}

Pairing pairing_from_name(std::string_view name) {
  if (name == "half") return Pairing::Halves;
  if (name == "interleave") return Pairing::Neighbours;
  require(name == "quarter", "rotaryMode must be half, interleave or quarter, but is '{}'", name);
  return Pairing::Quarters;
}

Tensor rotate_pairs(const Tensor& x, const Tensor& cos, const Tensor& sin, Pairing pairing) {
  const Tensor result = empty(x.shape, x.dtype);
  rotate_into(result, x, cos, sin, pairing);
  return result;
}

Expr rotate_by_matrix(const Tensor& x, const Tensor& cos, const Tensor& sin, const Tensor& matrix) {
  require_shape(matrix, {x.size(-1), x.size(-1)});
  return x * cos.expand(x.shape) +
         matmul(x, matrix, {.dtype = compute_type(x.dtype)}) * sin.expand(x.shape);
}

void rotate_in_place(const Tensors& targets, const Tensor& cos, const Tensor& sin, int64_t layout,
                     Pairing pairing) {
  // Broadcasting serves every layout alike.
  require(layout >= 1 && layout <= 4,
          "layout must be 1 (BSND), 2 (SBND), 3 (BNSD) or 4 (TND), but is {}", layout);
  for (const Tensor& target : targets) {
    require_rank(target, 1, 8);
    const Tensor turned = target.narrow(-1, 0, cos.size(-1));
    rotate_into(turned, turned, cos, sin, pairing);
  }
}

RotaryGradients rotary_gradients(const Tensor& grad, const Tensor& x, const Tensor& cos,
                                 const Tensor& sin, Pairing pairing) {
  require_shape(x, grad.shape);
  const Tensor pairs = as_pairs(grad, pairing);
  const Tensor of_x = empty(grad.shape, grad.dtype);
  store(input_pairs(of_x, pairing),
        pairs * angle_pairs(cos, grad, pairing) -
            quarter_turn(pairs.flip(-2)) * angle_pairs(sin, grad, pairing).flip(-2));
  if (!x.defined()) return {of_x};
  const Tensor inputs = input_pairs(x, pairing);
  const auto of_table = [&](const Tensor& table, const Expr& terms) {
    return dense(sum_to(terms, as_pairs(table, pairing).shape), table.dtype).reshape(table.shape);
  };
  return {of_x, of_table(cos, pairs * inputs),
          of_table(sin, pairs * quarter_turn(inputs.flip(-2)))};
}

ACLNN(RotaryPositionEmbedding, (In, x), (In, cos), (In, sin), (int64_t, mode), (Out, out)) {
  rotate_into(out, x, cos, sin, pairing_from_code(mode));
}

ACLNN(RotaryPositionEmbeddingV2, (In, x), (In, cos), (In, sin), (int64_t, mode), (MaybeIn, rotate),
      (Out, out)) {
  if (!rotate.defined()) return rotate_into(out, x, cos, sin, pairing_from_code(mode));
  store(out, rotate_by_matrix(x, cos, sin, rotate));
}

ACLNN(RotaryPositionEmbeddingGrad, (In, dy), (In, cos), (In, sin), (MaybeIn, xOptional),
      (int64_t, mode), (Out, dxOut), (MaybeOut, dcosOut), (MaybeOut, dsinOut)) {
  require_shape(dxOut, dy.shape);
  const RotaryGradients result = rotary_gradients(dy, xOptional, cos, sin, pairing_from_code(mode));
  store(dxOut, result.x);
  if (!xOptional.defined()) return;
  store(dcosOut, result.cos);
  store(dsinOut, result.sin);
}

ACLNN(InterleaveRope, (In, x), (In, cos), (In, sin), (Out, out)) {
  rotate_into(out, x, cos, sin, Pairing::NeighboursApart);
}

ACLNN(ApplyRotaryPosEmb, (InOut, queryRef), (InOut, keyRef), (In, cos), (In, sin),
      (int64_t, layout)) {
  rotate_in_place({queryRef, keyRef}, cos, sin, layout, Pairing::Halves);
}

ACLNN(ApplyRotaryPosEmbV2, (InOut, queryRef), (InOut, keyRef), (In, cos), (In, sin),
      (int64_t, layout), (Text, rotaryMode)) {
  rotate_in_place({queryRef, keyRef}, cos, sin, layout, pairing_from_name(rotaryMode));
}

ACLNN(RopeWithSinCosCache, (In, positions), (In, queryIn), (In, keyIn), (In, cosSinCache),
      (IntList, mropeSection), (int64_t, headSize), (bool, isNeoxStyle), (Out, queryOut),
      (Out, keyOut)) {
  const Tensor angles = look_up_angles(cosSinCache, positions, mropeSection, false);
  rotate_heads(queryOut, queryIn, angles, headSize, isNeoxStyle);
  rotate_heads(keyOut, keyIn, angles, headSize, isNeoxStyle);
}

ACLNN(RopeWithSinCosCacheV2, (In, positions), (In, queryIn), (In, keyIn), (In, cosSinCache),
      (IntList, mropeSection), (int64_t, headSize), (bool, isNeoxStyle), (int64_t, cacheMode),
      (Out, queryOut), (Out, keyOut)) {
  require(cacheMode == 0 || cacheMode == 1,
          "cacheMode must be 0 (sections) or 1 (interleaved), but is {}", cacheMode);
  const Tensor angles = look_up_angles(cosSinCache, positions, mropeSection, cacheMode == 1);
  rotate_heads(queryOut, queryIn, angles, headSize, isNeoxStyle);
  rotate_heads(keyOut, keyIn, angles, headSize, isNeoxStyle);
}

}  // namespace uncanny::ops
