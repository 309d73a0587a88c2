// The checker's parts, each against a brute-force model.
#include <doctest/doctest.h>

#include <algorithm>
#include <bitset>
#include <random>
#include <vector>

#include "checks/ordering.h"
#include "checks/overlap.h"
#include "runtime/extent_set.h"
#include "runtime/machine.h"

namespace uncanny::checks {
namespace {

using runtime::Point;
using runtime::Region;
using Bytes = std::bitset<4096>;

Region random_region(std::mt19937& random) {
  Region region{reinterpret_cast<void*>(2000 + random() % 60), int64_t{1} << (random() % 3)};
  for (uint64_t axis = random() % 4; axis > 0; --axis) {
    region.shape.push_back(1 + random() % 4);
    region.strides.push_back(static_cast<int64_t>(random() % 31) - 8);
  }
  return region;
}

Bytes bytes_of(const Region& region) {
  Bytes bytes;
  Dims position = Dims::filled(region.shape.size(), 0);
  do {
    const int64_t first = reinterpret_cast<intptr_t>(region.first) +
                          dot(position, region.strides) * region.element_size;
    for (int64_t i = 0; i < region.element_size; ++i) bytes.set(first + i);
  } while (advance(position, region.shape));
  return bytes;
}

}  // namespace

TEST_CASE("two regions overlap exactly when they have a byte in common") {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    const Region a = random_region(random);
    const Region b = random_region(random);
    REQUIRE(share_bytes(a, b) == (bytes_of(a) & bytes_of(b)).any());
  }
}

TEST_CASE("the runs of a region are exactly its bytes") {
  std::mt19937 random(2);
  for (int round = 0; round < 5000; ++round) {
    const Region region = random_region(random);
    Bytes bytes;
    for (const runtime::Extent run : runs_of(region).value_or(std::vector<runtime::Extent>{})) {
      for (uintptr_t address = run.begin; address < run.end; ++address) bytes.set(address);
    }
    REQUIRE(bytes == bytes_of(region));
  }
  CHECK_FALSE(runs_of({nullptr, 4, {1 << 20}, {2}}).has_value());
}

TEST_CASE("the halves of a large matrix do not overlap, unless by a column") {
  const auto columns = [](uintptr_t first, int64_t count) {
    return Region{reinterpret_cast<void*>(4096 + 4 * first), 4, {100000, count}, {4096, 1}};
  };
  CHECK_FALSE(share_bytes(columns(0, 2048), columns(2048, 2048)));
  CHECK(share_bytes(columns(0, 2049), columns(2048, 2048)));
}

TEST_CASE("an extent set agrees with a bitmap") {
  std::mt19937 random(2);
  runtime::ExtentSet set;
  std::vector<bool> model(80);
  for (int round = 0; round < 20000; ++round) {
    const uintptr_t begin = random() % 64;
    const runtime::Extent extent{begin, begin + 1 + random() % 16};
    const auto first = model.begin() + extent.begin;
    const auto last = model.begin() + extent.end;
    REQUIRE(set.covers(extent) == (std::count(first, last, false) == 0));
    REQUIRE(set.any_within(extent) == (std::count(first, last, true) > 0));
    std::vector<bool> listed(model.size());
    for (const runtime::Extent part : set.parts_within(extent)) {
      REQUIRE((extent.begin <= part.begin && part.end <= extent.end));
      std::fill(listed.begin() + part.begin, listed.begin() + part.end, true);
    }
    REQUIRE(std::equal(first, last, listed.begin() + extent.begin));
    const bool add = random() % 2 == 0;
    add ? set.add(extent) : set.remove(extent);
    std::fill(first, last, add);
  }
}

TEST_CASE("vector clocks agree with the full set of predecessors") {
  constexpr int kStreams = 4;
  constexpr int kTasks = 400;
  using Before = std::bitset<kTasks>;
  std::mt19937 random(3);
  Ordering ordering;
  std::vector<Point> points;
  std::vector<Before> up_to;  // Each task and all that it waits for.
  std::vector<Before> streams(kStreams);
  std::vector<uint64_t> lengths(kStreams);
  Before host;
  for (int task = 0; task < kTasks; ++task) {
    const int stream = static_cast<int>(random() % kStreams);
    points.push_back({0, stream, ++lengths[stream]});
    const int recent = task - static_cast<int>(random() % std::min(task + 1, 25));
    if (recent != task && random() % 3 == 0) {
      ordering.ordered(points[recent], points[task]);
      streams[stream] |= up_to[recent];
    }
    up_to.push_back(streams[stream].set(task));
    if (random() % 15 == 0) {
      ordering.host_saw(points[recent]);
      host |= up_to[recent];
    }
    for (int earlier = 0; earlier <= task; ++earlier) {
      const auto [device, other, position] = points[earlier];
      REQUIRE((position <= ordering.reached_before(other, runtime::kHost)) == host[earlier]);
      if (other == stream) continue;
      REQUIRE((position <= ordering.reached_before(other, stream)) ==
              (host | streams[stream])[earlier]);
    }
  }
}

}  // namespace uncanny::checks
