// Sorting and order statistics. Each line becomes integer keys, so one routine serves every type.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/elementwise/convert.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

struct Item {
  uint64_t key;
  int64_t position;

  bool operator<(const Item& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

using Line = std::span<Item>;

constexpr uint64_t kZeroKey = uint64_t{1} << 63;
/// Above infinity's key. Like that of a widened float it ends in zeros, which a radix sort skips.
constexpr uint64_t kNanKey = 0xfff8'0000'0000'0000;

uint64_t key_of(int64_t value) { return static_cast<uint64_t>(value) ^ kZeroKey; }

uint64_t key_of(double value) {
  const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
  const uint64_t key = std::signbit(value) ? kZeroKey - magnitude : kZeroKey + magnitude;
  // A card puts a NaN with its sign bit first, and clients sort int32 as float32 with -1 among
  // them. The NaN that the host's arithmetic makes has the sign bit too, but not these last bits.
  constexpr uint64_t kLastBits = uint64_t{0x1fff} << 29;
  const bool is_negative_integer = std::signbit(value) && (magnitude & kLastBits) != 0;
  return std::isnan(value) && !is_negative_integer ? kNanKey : key;
}

/// Reads a strided line of any real type as items.
class LineReader {
 public:
  LineReader(DType dtype, int64_t stride, Extreme first)
      : is_floating_(is_floating(dtype)),
        widen_(dtype, is_floating_ ? DType::Float64 : DType::Int64),
        stride_(stride),
        stride_bytes_(stride * size_of(dtype)),
        flip_(first == Extreme::Largest ? ~uint64_t{0} : 0) {}

  void operator()(const std::byte* source, Line line) const {
    is_floating_ ? read<double>(source, line) : read<int64_t>(source, line);
  }

  /// A few items, among which are the first `k`. They take the start of `line`.
  Line shortlist(const std::byte* source, Line line, int64_t k) const {
    return is_floating_ ? sift<double>(source, line, k) : sift<int64_t>(source, line, k);
  }

 private:
  static constexpr int64_t kBlock = 256;

  /// Nearly every value loses to the k-th best so far, which one comparison shows.
  template <class T>
  Line sift(const std::byte* source, Line line, int64_t k) const {
    T block[kBlock];
    T last_kept{};
    bool is_full = false;
    int64_t kept = 0;
    for (int64_t start = 0; start < std::ssize(line); start += kBlock) {
      const int64_t count = std::min(kBlock, std::ssize(line) - start);
      widen_(source + start * stride_bytes_, stride_, block, 1, count);
      for (int64_t i = 0; i < count; ++i) {
        if (is_full && (flip_ != 0 ? block[i] <= last_kept : block[i] >= last_kept)) continue;
        line[kept++] = {key_of(block[i]) ^ flip_, start + i};
        if (kept < 2 * k + 16) continue;
        std::nth_element(line.begin(), line.begin() + k - 1, line.begin() + kept);
        widen_(source + line[k - 1].position * stride_bytes_, &last_kept, 1);
        kept = k;
        is_full = true;
      }
    }
    return line.first(kept);
  }

  template <class T>
  void read(const std::byte* source, Line line) const {
    T block[kBlock];
    for (int64_t start = 0; start < std::ssize(line); start += kBlock) {
      const int64_t count = std::min(kBlock, std::ssize(line) - start);
      widen_(source + start * stride_bytes_, stride_, block, 1, count);
      for (int64_t i = 0; i < count; ++i) line[start + i] = {key_of(block[i]) ^ flip_, start + i};
    }
  }

  bool is_floating_;
  kernels::Converter widen_;
  int64_t stride_;
  int64_t stride_bytes_;
  uint64_t flip_;
};

/// Sorts by key alone and stably, over just those bits in which the keys differ.
void radix_sort(Line line) {
  const auto [least, most] = std::ranges::minmax(line, {}, &Item::key);
  uint64_t differing = 0;
  for (const Item& item : line) differing |= item.key - least.key;
  if (differing == 0) return;
  const int first_bit = std::countr_zero(differing);
  const auto bits = static_cast<int>(std::bit_width(most.key - least.key)) - first_bit;
  const int64_t passes = ceil_div(bits, std::ssize(line) < 4096 ? 8 : 11);
  const int64_t digit_bits = ceil_div(bits, passes);
  const int64_t buckets = int64_t{1} << digit_bits;

  const Scratch<Item> spare(std::ssize(line));
  const Scratch<int64_t> starts(buckets);
  Line from = line;
  Line to(spare.data(), line.size());
  for (int64_t pass = 0; pass < passes; ++pass, std::swap(from, to)) {
    const auto digit = [base = least.key, shift = first_bit + pass * digit_bits,
                        mask = buckets - 1](const Item& item) {
      return static_cast<int64_t>((item.key - base) >> shift) & mask;
    };
    std::fill_n(starts.data(), buckets, 0);
    for (const Item& item : from) ++starts[digit(item)];
    std::exclusive_scan(starts.data(), starts.data() + buckets, starts.data(), int64_t{0});
    for (const Item& item : from) to[starts[digit(item)]++] = item;
  }
  if (from.data() != line.data()) std::ranges::copy(from, line.begin());
}

/// Lines shorter than this are sorted by comparisons.
constexpr int64_t kShortLine = 128;

/// As `sort_first`, for a small `k` in a short line, where mispredicted branches would be the cost.
void rank_first(Line line, int64_t k) {
  // Each of k stretches has an item that is no worse than this bound.
  const int64_t stretch = std::ssize(line) / k;
  uint64_t bound = 0;
  for (int64_t first = 0; first < k * stretch; first += stretch) {
    uint64_t best = line[first].key;
    for (int64_t i = first + 1; i < first + stretch; ++i) best = std::min(best, line[i].key);
    bound = std::max(bound, best);
  }
  Item few[kShortLine];
  int64_t count = 0;
  for (const Item& item : line) {
    few[count] = item;
    count += item.key <= bound;
  }
  for (int64_t i = 0; i < count; ++i) {
    int64_t rank = 0;
    for (int64_t j = 0; j < i; ++j) rank += few[j].key <= few[i].key;
    for (int64_t j = i + 1; j < count; ++j) rank += few[j].key < few[i].key;
    line[rank] = few[i];
  }
}

/// Puts the first `k` items in order, and returns them. Equal keys must be in order of position.
const Item* sort_first(Line line, int64_t k) {
  const int64_t length = std::ssize(line);
  if (length < kShortLine && k <= length / 4) {
    rank_first(line, k);
  } else if (length < kShortLine) {
    std::sort(line.begin(), line.end());
  } else {
    radix_sort(line);
  }
  return line.data();
}

const Item* nth(Line line, int64_t n) {
  std::nth_element(line.begin(), line.begin() + n, line.end());
  return &line[n];
}

bool holds_nan(const Item& item) { return item.key == kNanKey; }

/// The first NaN if there is one, and otherwise the item at `middle`.
const Item* nan_or_nth(Line line, int64_t middle) {
  const auto nan = std::ranges::find_if(line, holds_nan);
  return nan != line.end() ? &*nan : nth(line, middle);
}

const Item* middle_number(Line line, int64_t middle) {
  const int64_t numbers = std::ssize(line) - std::ranges::count_if(line, holds_nan);
  return nth(line, numbers > 0 ? (numbers - 1) / 2 : middle);
}

/// Reads a line into `room`, and returns the first of the consecutive items that it chooses.
using Chooser = const Item* (*)(const LineReader& read, const std::byte* values, Line room,
                                int64_t parameter);

/// A chooser that rearranges all of a line.
template <const Item* (*kChoose)(Line, int64_t)>
const Item* among_all(const LineReader& read, const std::byte* values, Line room,
                      int64_t parameter) {
  read(values, room);
  return kChoose(room, parameter);
}

/// The first `k` in order, of very many.
const Item* sift_first(const LineReader& read, const std::byte* values, Line room, int64_t k) {
  const Line few = read.shortlist(values, room, k);
  std::partial_sort(few.begin(), few.begin() + k, few.end());
  return few.data();
}

/// A line is sifted for its first items if it has this many for each.
constexpr int64_t kFewOfMany = 32;

/// The positions of the `count` items that `choose` takes from each line along `axis`.
Tensor choose_positions(const Tensor& input, int64_t axis, Extreme first, int64_t count,
                        Chooser choose, int64_t parameter) {
  require_ordered(input);
  if (input.rank() == 0) return zeros({}, DType::Int64);
  const Tensor lines = input.move_axis(axis, -1);
  const Tensor result = empty(input.shape.with(axis, count), DType::Int64);
  step({lines}, {result}, [=, out = result.move_axis(axis, -1)](const Frame& frame) {
    const auto* source = static_cast<const std::byte*>(frame.in(lines));
    auto* positions = frame.out<int64_t>(out);
    const LineReader read_line(lines.dtype, lines.strides[-1], first);
    const Dims outer = lines.shape.slice(0, -1);
    const int64_t length = lines.shape[-1];
    parallel_for(outer.product(), grain_for(length * 8), [&](int64_t begin, int64_t end) {
      const Scratch<Item> items(length);
      const Line line(items.data(), length);
      Dims at = unravel(begin, outer);
      for (int64_t i = begin; i < end; ++i, advance(at, outer)) {
        const std::byte* values = source + dot(at, lines.strides) * size_of(lines.dtype);
        const Item* chosen = choose(read_line, values, line, parameter);
        int64_t* target = positions + dot(at, out.strides);
        for (int64_t k = 0; k < count; ++k) target[k * out.strides[-1]] = chosen[k].position;
      }
    });
  });
  return result;
}

Ranked with_values(const Tensor& input, int64_t axis, const Tensor& indices) {
  return {gather(input, axis, indices).reshape(indices.shape), indices};
}

Ranked order_statistic(const Tensor& input, int64_t axis, Keep keep, Chooser choose, int64_t n) {
  const auto [values, indices] =
      with_values(input, axis, choose_positions(input, axis, Extreme::Smallest, 1, choose, n));
  const Dims shape = reduced_shape(input.shape, axis, keep);
  return {values.reshape(shape), indices.reshape(shape)};
}

/// The lower median. `floating` is how to choose where there may be NaN.
Ranked median(const Tensor& input, int64_t axis, Keep keep, Chooser floating) {
  require(input.size(axis) > 0, "{} has shape {}, so there is no median along dim {}",
          name_of(input), input.shape, axis);
  return order_statistic(input, axis, keep, is_floating(input.dtype) ? floating : among_all<nth>,
                         (input.size(axis) - 1) / 2);
}

void store_overall_median(const Tensor& out, const Tensor& input, Chooser floating) {
  if (input.numel() > 0) return store(out, median(input.flatten(), 0, Keep::None, floating).values);
  assign(out, is_floating(out.dtype) ? std::numeric_limits<double>::quiet_NaN() : 0);
}

}  // namespace

Tensor arg_topk(const Tensor& input, int64_t k, int64_t axis, Extreme first) {
  require(k >= 0 && k <= input.size(axis), "k must be in [0, {}], but is {}", input.size(axis), k);
  const Chooser choose = k <= input.size(axis) / kFewOfMany ? sift_first : among_all<sort_first>;
  return choose_positions(input, axis, first, k, choose, k);
}

Ranked topk(const Tensor& input, int64_t k, int64_t axis, Extreme first) {
  return with_values(input, axis, arg_topk(input, k, axis, first));
}

// Results are always sorted, and stably, which satisfies every setting of `stable`, `sorted` and
// `sortPolicy`.

ACLNN(Sort, (In, self), (bool, stable), (int64_t, dim), (bool, descending), (Out, valuesOut),
      (Out, indicesOut)) {
  store(valuesOut, indicesOut, sort(self, dim, largest_if(descending)));
}

ACLNN(Argsort, (In, self), (int64_t, dim), (bool, descending), (Out, out)) {
  store(out, argsort(self, dim, largest_if(descending)));
}

ACLNN(Topk, (In, self), (int64_t, k), (int64_t, dim), (bool, largest), (bool, sorted),
      (Out, valuesOut), (Out, indicesOut)) {
  store(valuesOut, indicesOut, topk(self, k, dim, largest_if(largest)));
}

ACLNN(TopkV2, (In, self), (int64_t, k), (int64_t, dim), (bool, largest), (bool, sorted),
      (int64_t, sortPolicy), (Out, valuesOut), (Out, indicesOut)) {
  store(valuesOut, indicesOut, topk(self, k, dim, largest_if(largest)));
}

ACLNN(Kthvalue, (In, self), (int64_t, k), (int64_t, dim), (bool, keepDim), (Out, valuesOut),
      (Out, indicesOut)) {
  require(k >= 1 && k <= self.size(dim), "k must be in [1, {}], but is {}", self.size(dim), k);
  store(valuesOut, indicesOut, order_statistic(self, dim, keep_if(keepDim), among_all<nth>, k - 1));
}

ACLNN(Median, (In, self), (Out, out)) { store_overall_median(out, self, among_all<nan_or_nth>); }

ACLNN(NanMedian, (In, self), (Out, out)) {
  store_overall_median(out, self, among_all<middle_number>);
}

ACLNN(MedianDim, (In, self), (int64_t, dim), (bool, keepDim), (Out, valuesOut), (Out, indicesOut)) {
  store(valuesOut, indicesOut, median(self, dim, keep_if(keepDim), among_all<nan_or_nth>));
}

ACLNN(NanMedianDim, (In, self), (int64_t, dim), (bool, keepDim), (Out, valuesOut),
      (Out, indicesOut)) {
  store(valuesOut, indicesOut, median(self, dim, keep_if(keepDim), among_all<middle_number>));
}

}  // namespace uncanny::ops
