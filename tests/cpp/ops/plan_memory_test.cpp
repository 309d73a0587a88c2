// Where a plan puts its temporaries.

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "ops/core/arena_layout.h"
#include "ops/core/math.h"
#include "ops/core/plan.h"

namespace uncanny::ops {
namespace {

TEST_CASE("blocks that are alive together lie apart, and the others share memory") {
  std::mt19937 dice(1);
  std::vector<int64_t> offsets(600);
  std::vector<ArenaBlock> blocks;
  int64_t total = 0;
  for (int64_t& offset : offsets) {
    const int first = static_cast<int>(dice() % 500);
    const int last = first + static_cast<int>(dice() % 20);
    blocks.push_back({static_cast<int64_t>(dice() % 5000), first, last, &offset});
    total += blocks.back().bytes;
  }
  const int64_t span = lay_out(blocks);
  CHECK(span < total / 10);
  for (const ArenaBlock& a : blocks) {
    CHECK((*a.offset % kArenaAlignment == 0 && *a.offset >= 0 && *a.offset + a.bytes <= span));
    CHECK(std::ranges::none_of(blocks, [&](const ArenaBlock& b) {
      return &a != &b && a.first_use <= b.last_use && b.first_use <= a.last_use &&
             *a.offset < *b.offset + b.bytes && *b.offset < *a.offset + a.bytes;
    }));
  }
}

TEST_CASE("a result that is made long before it is stored spares an input in the same memory") {
  constexpr int kSteps = 300;
  Plan plan;
  {
    const Plan::Scope scope(plan);
    const Tensor x = plan.add_argument("x", DType::Float32, {1}, {1});
    const Tensor early = eval(x + 1);
    Tensor late = x;
    for (int i = 0; i < kSteps; ++i) late = eval(late + x);
    store(plan.add_argument("late", DType::Float32, {1}, {1}), late);
    store(plan.add_argument("early", DType::Float32, {1}, {1}), early);
  }
  plan.finish();
  for (const bool in_place : {false, true}) {
    float x = 2, late = 0, apart = 0;
    float& early = in_place ? x : apart;
    plan.run(std::vector<void*>{&x, &late, &early}, [](int, const Dims&) {});
    CHECK(early == 3);
    CHECK(late == 2 * (kSteps + 1));
  }
}

}  // namespace
}  // namespace uncanny::ops
