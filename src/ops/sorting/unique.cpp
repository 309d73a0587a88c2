#include "ops/sorting/unique.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// Runs of equal rows. Only the first `total` entries of `firsts` and `counts` are set.
struct Runs {
  Tensor firsts;   ///< The row that starts each run.
  Tensor counts;   ///< The length of each run.
  Tensor inverse;  ///< Each row's run.
  Tensor total;
};

/// The slices along an axis, as the rows of a matrix of the compute type.
Tensor slices_as_rows(const Tensor& input, int64_t axis) {
  require_ordered(input);
  const Tensor slices = widened(input.around(axis).transpose(0, 1));
  return slices.reshape({slices.shape[0], slices.shape[1] * slices.shape[2]});
}

Tensor lexicographic_order(const Tensor& rows) {
  const int64_t width = rows.shape[1];
  const Tensor order = iota(rows.shape[0]);
  step({rows, order}, {order}, [=](const Frame& frame) {
    visit_real(rows.dtype, [&]<class T>(T) {
      const T* data = frame.in<T>(rows);
      auto* out = frame.out<int64_t>(order);
      std::stable_sort(out, out + order.numel(), [&](int64_t a, int64_t b) {
        return std::lexicographical_compare(
            data + a * width, data + (a + 1) * width, data + b * width, data + (b + 1) * width,
            [](T x, T y) { return x < y || (std::isnan(y) && !std::isnan(x)); });
      });
    });
  });
  return order;
}

Runs room_for_runs(int64_t count) {
  const auto integers = [](int64_t length) { return empty({length}, DType::Int64); };
  return {integers(count), integers(count), integers(count), integers(1)};
}

/// The same runs as a sort would give, for single values. Most are repeats, so it hashes them all
/// and sorts only the distinct ones. Each NaN is distinct.
template <class T>
int64_t sort_distinct(std::span<const T> values, int64_t* firsts, int64_t* counts,
                      int64_t* inverse) {
  struct Entry {
    T value;
    int64_t first = -1;
    int64_t id = 0;
  };
  std::vector<Entry> distinct;
  std::vector<Entry> table(16);
  const auto place_of = [&](T value) -> Entry& {
    uint64_t bits = 0;
    if (value != 0) std::memcpy(&bits, &value, sizeof value);
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    size_t i = (bits ^ (bits >> 32)) * kGoldenRatio >> (64 - std::countr_zero(table.size()));
    while (table[i].first >= 0 && table[i].value != value) i = (i + 1) & (table.size() - 1);
    return table[i];
  };
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    Entry& entry = place_of(values[i]);
    inverse[i] = entry.first >= 0 ? entry.id : std::ssize(distinct);
    if (entry.first >= 0) continue;
    distinct.push_back({values[i], i, inverse[i]});
    if (!std::isnan(values[i])) entry = distinct.back();
    if (2 * distinct.size() <= table.size()) continue;
    table.assign(2 * table.size(), {});
    for (const Entry& each : distinct) {
      if (!std::isnan(each.value)) place_of(each.value) = each;
    }
  }
  table = {};
  std::ranges::sort(distinct, [](const Entry& a, const Entry& b) {
    if (!std::isnan(b.value)) return a.value < b.value;
    return !std::isnan(a.value) || a.first < b.first;
  });
  Ints ranks(distinct.size());
  for (int64_t run = 0; run < std::ssize(distinct); ++run) {
    ranks[distinct[run].id] = run;
    firsts[run] = distinct[run].first;
    counts[run] = 0;
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) ++counts[inverse[i] = ranks[inverse[i]]];
  return std::ssize(distinct);
}

Runs sorted_runs(const Tensor& values) {
  const Runs runs = room_for_runs(values.numel());
  step({values}, {runs.firsts, runs.counts, runs.inverse, runs.total}, [=](const Frame& frame) {
    visit_real(values.dtype, [&]<class T>(T) {
      *frame.out<int64_t>(runs.total) = sort_distinct(
          std::span(frame.in<T>(values), values.numel()), frame.out<int64_t>(runs.firsts),
          frame.out<int64_t>(runs.counts), frame.out<int64_t>(runs.inverse));
    });
  });
  return runs;
}

Runs find_runs(const Tensor& rows, const Tensor& order) {
  const int64_t count = rows.shape[0];
  const int64_t width = rows.shape[1];
  const Runs runs = room_for_runs(count);
  step({rows, order}, {runs.firsts, runs.counts, runs.inverse, runs.total},
       [=](const Frame& frame) {
         const auto* sequence = frame.in<int64_t>(order);
         auto* firsts = frame.out<int64_t>(runs.firsts);
         auto* counts = frame.out<int64_t>(runs.counts);
         auto* inverse = frame.out<int64_t>(runs.inverse);
         int64_t run = -1;
         visit_real(rows.dtype, [&]<class T>(T) {
           const T* data = frame.in<T>(rows);
           for (int64_t i = 0; i < count; ++i) {
             const T* row = data + sequence[i] * width;
             if (run < 0 || !std::equal(row, row + width, data + firsts[run] * width)) {
               firsts[++run] = sequence[i];
               counts[run] = 0;
             }
             ++counts[run];
             inverse[sequence[i]] = run;
           }
         });
         *frame.out<int64_t>(runs.total) = run + 1;
       });
  return runs;
}

/// The first slice of each run.
Bounded representatives(const Tensor& input, int64_t axis, const Runs& runs) {
  const Tensor x = dense(input).around(axis);
  const Bounded result{empty(x.shape, x.dtype), eval(constant(input.shape.to_ints()))};
  assign(result.shape.narrow(0, wrap_axis(axis, input.rank()), 1), runs.total);
  step({x, runs.firsts, runs.total}, {result.values}, [=](const Frame& frame) {
    const std::span firsts(frame.in<int64_t>(runs.firsts), *frame.in<int64_t>(runs.total));
    const auto* in = static_cast<const std::byte*>(frame.in(x));
    auto* out = static_cast<std::byte*>(frame.out(result.values));
    const int64_t bytes = x.shape[2] * size_of(x.dtype);
    for (int64_t outer = 0; outer < x.shape[0]; ++outer) {
      for (const int64_t first : firsts) {
        std::memcpy(out, in + (outer * x.shape[1] + first) * bytes, bytes);
        out += bytes;
      }
    }
  });
  return result;
}

/// Outputs that are not wanted are left out.
void store_unique(const Tensor& input, std::optional<int64_t> axis, Distinction distinction,
                  const Tensor& values, const Tensor& inverse, const Tensor& counts) {
  const Distinct found = unique(input, axis, distinction);
  store(values, found.values);
  store(inverse, found.inverse);
  store(counts, found.counts);
}

Tensor only_if(bool wanted, const Tensor& output) { return wanted ? output : Tensor{}; }

}  // namespace

Distinct unique(const Tensor& input, std::optional<int64_t> axis, Distinction distinction) {
  const Tensor x = axis && input.rank() > 0 ? input : input.flatten();
  const Tensor rows = slices_as_rows(x, axis.value_or(0));
  Runs runs = distinction == Distinction::AmongNeighbours ? find_runs(rows, iota(rows.shape[0]))
              : rows.shape[1] == 1 ? sorted_runs(rows)
                                   : find_runs(rows, lexicographic_order(rows));
  if (distinction == Distinction::ByFirstAppearance) {
    // The order is stable, so the place at which a run starts sorts its rows by first appearance.
    runs = find_runs(rows, argsort(index_select(runs.firsts, 0, runs.inverse), 0));
  }
  return {representatives(x, axis.value_or(0), runs),
          {runs.firsts, runs.total},
          {runs.counts, runs.total},
          axis ? runs.inverse : runs.inverse.reshape(input.shape)};
}

// Values come out sorted whether or not `sorted` asks for it.

ACLNN(Unique, (In, self), (bool, sorted), (bool, returnInverse), (Out, valueOut),
      (MaybeOut, inverseOut)) {
  store_unique(self, std::nullopt, Distinction::Sorted, valueOut,
               only_if(returnInverse, inverseOut), {});
}

ACLNN(Unique2, (In, self), (bool, sorted), (bool, returnInverse), (bool, returnCounts),
      (Out, valueOut), (MaybeOut, inverseOut), (MaybeOut, countsOut)) {
  store_unique(self, std::nullopt, Distinction::Sorted, valueOut,
               only_if(returnInverse, inverseOut), only_if(returnCounts, countsOut));
}

// torch_npu returns `inverseOut` even when it did not ask for it.
ACLNN(UniqueDim, (In, self), (bool, sorted), (bool, returnInverse), (int64_t, dim), (Out, valueOut),
      (MaybeOut, inverseOut), (MaybeOut, countsOut)) {
  store_unique(self, dim, Distinction::Sorted, valueOut,
               only_if(returnInverse || inverseOut.numel() > 0, inverseOut), countsOut);
}

ACLNN(UniqueConsecutive, (In, self), (bool, returnInverse), (bool, returnCounts), (int64_t, dim),
      (Out, valueOut), (MaybeOut, inverseOut), (MaybeOut, countsOut)) {
  store_unique(self, axis_unless_none(dim), Distinction::AmongNeighbours, valueOut,
               only_if(returnInverse, inverseOut), only_if(returnCounts, countsOut));
}

}  // namespace uncanny::ops
