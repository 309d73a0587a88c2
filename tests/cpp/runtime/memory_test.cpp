#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "acl/error_codes/rt_error_codes.h"
#include "runtime/copy.h"
#include "runtime/host_registration.h"
#include "runtime/pages.h"
#include "runtime/status.h"
#include "runtime/support.h"
#include "runtime/virtual_memory.h"
#include "runtime/write_tracking.h"

namespace uncanny::runtime {
namespace {

uint8_t* bytes_on(int device, uint64_t bytes) {
  return static_cast<uint8_t*>(allocate(device, bytes));
}

Error range_error(const void* first, uint64_t bytes) {
  return error_of([&] { check_device_range(first, bytes, "x"); });
}

}  // namespace

TEST_CASE("memory counts against the card, and is committed only when touched") {
  const uint64_t before = memory_in_use(0);
  const uint64_t bytes = uint64_t{1} << 30;
  void* memory = allocate(0, bytes);
  CHECK(memory_in_use(0) == before + bytes);
  std::vector<unsigned char> resident(bytes / getpagesize());
  REQUIRE(mincore(memory, bytes, resident.data()) == 0);
  CHECK(std::ranges::count(resident, 1) == 0);

  const Error error = error_of([] { allocate(0, device_memory()); });
  CHECK(error.code() == ACL_ERROR_RT_MEMORY_ALLOCATION);
  CHECK(mentions(error, "free of"));
  CHECK(error_of([] { allocate(kHost, UINT64_MAX); }).code() == ACL_ERROR_RT_MEMORY_ALLOCATION);
  free_device(memory, "p");
  CHECK(memory_in_use(0) == before);
}

TEST_CASE("a range must lie within one live allocation") {
  uint8_t* memory = bytes_on(0, 100);
  const int local = 0;
  CHECK(range_error(memory, 100).code() == 0);
  CHECK(range_error(nullptr, 0).code() == 0);
  CHECK(mentions(range_error(memory + 1, 100), "100 bytes from offset 1"));
  CHECK(mentions(range_error(memory + 1, UINT64_MAX), "within its allocation"));
  CHECK(mentions(range_error(&local, 1), "device memory"));
  CHECK(mentions(error_of([&] { free_device(memory + 8, "p"); }), "8 bytes into"));
  CHECK(mentions(error_of([&] { free_pinned(memory, "p"); }), "of pinned memory"));
  free_device(memory, "p");
  CHECK(mentions(range_error(memory, 1), "already freed"));
  CHECK(mentions(error_of([&] { free_device(memory, "p"); }), "already freed"));
}

TEST_CASE("freed pages last until the queued work has run, and no longer") {
  uint8_t* memory = bytes_on(0, 64);
  uint8_t* result = bytes_on(kHost, 64);
  const TestStream stream;
  const Gate gate(*stream);
  fill_async(*stream, memory, 7, 64);
  copy_async(*stream, {{result, 64, false}, {memory, 64, true}, 64, 1});
  free_device(memory, "p");
  // The worker unmaps just after the copy, so it certainly has by the end of this task.
  stream->submit(task([] {}));
  gate.open();
  stream->synchronize();
  CHECK(result[63] == 7);
  CHECK(msync(memory, 1, MS_ASYNC) == -1);
  free_pinned(result, "p");
}

TEST_CASE("pageable memory is finished with when an asynchronous copy returns") {
  const TestStream stream(Schedule::Lazy);
  for (const uint64_t bytes : {uint64_t{100}, 2 * kHugePage + 1}) {
    uint8_t* memory = bytes_on(0, bytes);
    std::vector<uint8_t> host(bytes, 5);
    copy_async(*stream, {{memory, bytes, true}, {host.data(), bytes, false}, bytes, 1});
    std::ranges::fill(host, 0);
    copy_async(*stream, {{host.data(), bytes, false}, {memory, bytes, true}, bytes, 1});
    CHECK(host == std::vector<uint8_t>(bytes, 5));
    free_device(memory, "p");
  }
}

TEST_CASE("pitched copies move their rows and nothing else") {
  std::mt19937 random(3);
  for (int round = 0; round < 50; ++round) {
    const uint64_t width = 1 + random() % 20;
    const uint64_t height = 1 + random() % 6;
    const uint64_t to_pitch = width + random() % 5;
    const uint64_t from_pitch = width + random() % 5;
    const uint64_t span = (height - 1) * to_pitch + width;
    std::vector<uint8_t> from(height * from_pitch);
    for (uint8_t& byte : from) byte = 1 + random() % 255;
    uint8_t* to = bytes_on(0, span);
    Copy copy{{to, to_pitch, true}, {from.data(), from_pitch, false}, width, height};
    copy_now(0, copy);
    for (uint64_t i = 0; i < span; ++i) {
      const uint64_t column = i % to_pitch;
      REQUIRE(to[i] == (column < width ? from[i / to_pitch * from_pitch + column] : 0));
    }
    ++copy.height;
    CHECK(mentions(error_of([&] { copy_now(0, copy); }), "dst must lie within"));
    copy.height = UINT64_MAX;
    CHECK(mentions(error_of([&] { copy_now(0, copy); }), "address space"));
    free_device(to, "p");
  }
}

TEST_CASE("adjacent mappings form one range, and memory keeps its contents when it moves") {
  const uint64_t before = memory_in_use(0);
  auto* base = static_cast<uint8_t*>(reserve_addresses(4 * kHugePage));
  void* first = allocate_physical(0, kHugePage);
  void* second = allocate_physical(0, kHugePage);
  map_physical(base, kHugePage, first);
  CHECK(range_error(base, 2 * kHugePage).code() != 0);
  map_physical(base + kHugePage, kHugePage, second);
  fill_now(0, base + kHugePage - 4, 9, 8);

  CHECK(mentions(error_of([&] { map_physical(base, kHugePage, second); }), "unmapped"));
  CHECK(mentions(error_of([&] { map_physical(base + 2 * kHugePage, kHugePage, first); }),
                 "already mapped"));
  CHECK(mentions(error_of([&] { map_physical(base + 4 * kHugePage, kHugePage, first); }),
                 "reserved"));
  CHECK(mentions(error_of([&] { release_addresses(base); }), "nothing mapped"));
  CHECK(mentions(error_of([&] { free_device(base, "p"); }), "a mapping"));

  unmap_physical(base + kHugePage);
  map_physical(base + 3 * kHugePage, kHugePage, second);
  CHECK(base[3 * kHugePage + 3] == 9);
  CHECK(base[3 * kHugePage + 4] == 0);
  CHECK(range_error(base + kHugePage, 1).code() != 0);

  free_physical(first);
  free_physical(second);
  CHECK(memory_in_use(0) == before + 2 * kHugePage);
  unmap_physical(base);
  unmap_physical(base + 3 * kHugePage);
  CHECK(memory_in_use(0) == before);
  release_addresses(base);
}

namespace {

struct Watched {
  bool is_right() const { return !watch || watch->unchanged() != written; }

  Extent extent;
  std::shared_ptr<const WriteWatch> watch;
  bool written = false;
};

}  // namespace

TEST_CASE("a watch ends when its memory is written, and only then") {
  constexpr uint64_t kBytes = 4096;
  std::mt19937 random(11);
  uint8_t* memory = bytes_on(0, kBytes);
  std::vector<Watched> all(40);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t begin = random() % (kBytes - 1);
    const uint64_t bytes = 1 + random() % std::min<uint64_t>(kBytes - begin, round % 9 ? 30 : 2000);
    const Extent extent{begin, begin + bytes};
    if (random() % 2 == 0) {
      all[random() % all.size()] = {extent, WriteWatch::start(memory + begin, bytes)};
    } else {
      fill_now(0, memory + begin, 1, bytes);
      for (Watched& each : all) each.written |= each.extent.overlaps(extent);
    }
    REQUIRE(std::ranges::all_of(all, &Watched::is_right));
  }
  const auto last = WriteWatch::start(memory, 1);
  free_device(memory, "p");
  CHECK_FALSE(last->unchanged());
}

TEST_CASE("a queued write ends a watch when it runs, and a read never does") {
  uint8_t* memory = bytes_on(0, 64);
  const auto watch = WriteWatch::start(memory, 64);
  const TestStream stream;
  stream->submit(task([] {}, {byte_region(memory, 64, Region::Access::Read, "x")}));
  stream->synchronize();
  const Gate gate(*stream);
  fill_async(*stream, memory, 1, 1);
  CHECK(watch->unchanged());
  gate.open();
  stream->synchronize();
  CHECK_FALSE(watch->unchanged());
  free_device(memory, "p");
}

TEST_CASE("a write that nobody announces ends exactly the watches that it falls in") {
  constexpr uint64_t kBytes = 200'000;
  std::mt19937 random(2);
  uint8_t* memory = bytes_on(0, kBytes);
  std::vector<Watched> all(12);
  for (int round = 0; round < 1000; ++round) {
    const uint64_t begin = random() % kBytes;
    if (random() % 3 != 0) {
      const uint64_t bytes = 1 + random() % std::min<uint64_t>(kBytes - begin, 40'000);
      all[random() % all.size()] = {{begin, begin + bytes},
                                    WriteWatch::start(memory + begin, bytes)};
    } else {
      ++memory[begin];
      for (Watched& each : all) each.written |= each.extent.overlaps({begin, begin + 1});
    }
    REQUIRE(std::ranges::all_of(all, &Watched::is_right));
  }
  free_device(memory, "p");
}

TEST_CASE("freeing memory lets go of what was derived from it, also after a trapped write") {
  constexpr uint64_t kBytes = 1 << 20;
  for (const bool written : {false, true}) {
    uint8_t* memory = bytes_on(0, kBytes);
    auto derived = std::make_shared<int>();
    const std::weak_ptr<int> observed = derived;
    const auto watch = WriteWatch::start(memory, kBytes, std::move(derived));
    CHECK_FALSE(observed.expired());
    if (written) memory[kBytes / 2] = 1;
    CHECK(watch->unchanged() != written);
    free_device(memory, "p");
    CHECK(observed.expired());
  }
}

TEST_CASE("memory that the host can write cannot be watched") {
  uint8_t* pinned = bytes_on(kHost, 64);
  std::vector<uint8_t> own(64);
  CHECK_FALSE(WriteWatch::start(pinned, 64));
  CHECK_FALSE(WriteWatch::start(own.data(), 64));
  register_host(own.data(), 64, true);
  CHECK(range_error(own.data(), 64).code() == 0);
  CHECK_FALSE(WriteWatch::start(own.data(), 64));
  CHECK(mentions(error_of([&] { register_host(own.data() + 8, 8, true); }), "overlaps"));
  unregister_host(own.data(), "p");
  free_pinned(pinned, "p");
}

TEST_CASE("a region's extent allows for negative strides and empty axes") {
  const auto* first = reinterpret_cast<const void*>(1000);
  const Extent extent = extent_of({first, 4, {3, 2}, {-10, 1}});
  CHECK(extent.begin == 920);
  CHECK(extent.end == 1008);
  CHECK(extent_of({first, 4, {3, 0}, {1, 1}}).empty());
}

}  // namespace uncanny::runtime
