#include "runtime/copy.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/parallel.h"
#include "runtime/address_space.h"
#include "runtime/capture.h"
#include "runtime/client_thread.h"
#include "runtime/notice.h"
#include "runtime/observer.h"
#include "runtime/pages.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

/// Less than this is not worth another thread.
constexpr int64_t kBytesPerThread = int64_t{1} << 20;

/// An upload up to this size is cheaper to set aside than to wait for.
constexpr uint64_t kMostStaged = uint64_t{1} << 20;

/// From the first byte of a side to its last.
uint64_t span_of(const Copy& copy, const Copy::Side& side) {
  uint64_t span = 0;
  const bool overflows = __builtin_mul_overflow(copy.height - 1, side.pitch, &span) ||
                         __builtin_add_overflow(span, copy.width, &span);
  require(!overflows && span <= INT64_MAX,
          "the copy must fit in the address space, but is {} rows of {} bytes with a pitch of {}",
          copy.height, copy.width, side.pitch);
  return span;
}

bool is_empty(const Copy& copy) { return copy.width == 0 || copy.height == 0; }
bool is_pageable(const Copy::Side& side) { return !side.on_device && !find_run(side.first, 1); }

/// With MS_ASYNC, msync only looks the pages up, and touches none.
bool is_mapped(uintptr_t first, uint64_t bytes) {
  const uintptr_t into_page = first % getpagesize();
  return msync(reinterpret_cast<void*>(first - into_page), into_page + bytes, MS_ASYNC) == 0 ||
         errno != ENOMEM;
}

/// This costs a system call, so only the checker asks.
void check_host_rows(const Copy& copy, const Copy::Side& side, std::string_view argument) {
  const auto first = reinterpret_cast<uintptr_t>(side.first);
  if (is_mapped(first, span_of(copy, side))) return;
  // A hole between two rows does no harm.
  for (uint64_t row = 0; row < copy.height; ++row) {
    const uintptr_t begin = first + row * side.pitch;
    if (is_mapped(begin, copy.width)) continue;
    const std::string message = format(
        "{} covers {} bytes at {:#x}, but the host has no memory at some of them. Check the "
        "pointer and the size, and that the buffer is still alive",
        argument, copy.width, begin);
    Observers::notify(&Observer::found,
                      Notice{Notice::Kind::Finding, "host-pointer",
                             "a copy uses host memory that is not mapped", message + "."});
    refuse("{}", message);
  }
}

void check_side(const Copy& copy, const Copy::Side& side, std::string_view argument) {
  require(side.first != nullptr, "{} must not be null", argument);
  require(copy.width <= side.pitch, "the pitch of {} must be at least the width, {}, but is {}",
          argument, copy.width, side.pitch);
  const uint64_t span = span_of(copy, side);
  if (!is_pageable(side)) {
    check_device_range(side.first, span, argument);
  } else if (checking_is_on()) {
    check_host_rows(copy, side, argument);
  }
}

class CopyTask final : public Task {
 public:
  explicit CopyTask(const Copy& copy) : copy_(copy) {}

  /// Takes the source's bytes now, so that the caller may reuse it.
  void stage() {
    const auto* from = static_cast<const std::byte*>(copy_.from.first);
    staged_.assign(from, from + span_of(copy_, copy_.from));
    copy_.from.first = staged_.data();
  }

  std::string_view name() const override {
    if (copy_.from.on_device) return copy_.to.on_device ? "copy on device" : "copy to host";
    return copy_.to.on_device ? "copy to device" : "copy on host";
  }

  bool is_pure() const override { return true; }

  std::vector<Region> regions() const override {
    return {region(copy_.to, Region::Access::Write, "dst"),
            region(copy_.from, Region::Access::Read, "src")};
  }

  void run() const override {
    auto* to = static_cast<std::byte*>(const_cast<void*>(copy_.to.first));
    const auto* from = static_cast<const std::byte*>(copy_.from.first);
    const auto width = static_cast<int64_t>(copy_.width);
    const auto copy_rows = [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::memmove(to + row * copy_.to.pitch, from + row * copy_.from.pitch, width);
      }
    };
    if (extent(copy_.to).overlaps(extent(copy_.from))) {
      copy_rows(0, copy_.height);
    } else if (copy_.height > 1) {
      parallel_for(copy_.height, 1 + kBytesPerThread / width, copy_rows);
    } else {
      parallel_for(width, kBytesPerThread, [&](int64_t begin, int64_t end) {
        std::memcpy(to + begin, from + begin, end - begin);
      });
    }
  }

 private:
  Extent extent(const Copy::Side& side) const {
    const auto begin = reinterpret_cast<uintptr_t>(side.first);
    return {begin, begin + span_of(copy_, side)};
  }

  Region region(const Copy::Side& side, Region::Access access, std::string_view name) const {
    Region region = byte_region(side.first, copy_.width, access, name);
    if (copy_.height > 1) {
      region.shape.insert(0, copy_.height);
      region.strides.insert(0, side.pitch);
    }
    return region;
  }

  Copy copy_;
  std::vector<std::byte> staged_;
};

class FillTask final : public Task {
 public:
  FillTask(void* first, uint8_t value, uint64_t bytes)
      : first_(static_cast<std::byte*>(first)), value_(value), bytes_(bytes) {
    check_device_range(first, bytes, "devPtr");
  }

  std::string_view name() const override { return "fill"; }
  bool is_pure() const override { return true; }

  std::vector<Region> regions() const override {
    return {byte_region(first_, bytes_, Region::Access::Write, "devPtr")};
  }

  void run() const override {
    if (value_ == 0) return zero_pages(first_, bytes_);
    parallel_for(bytes_, kBytesPerThread, [&](int64_t begin, int64_t end) {
      std::memset(first_ + begin, value_, end - begin);
    });
  }

 private:
  std::byte* first_;
  uint8_t value_;
  uint64_t bytes_;
};

}  // namespace

void check_copy(const Copy& copy) {
  if (is_empty(copy)) return;
  check_side(copy, copy.to, "dst");
  check_side(copy, copy.from, "src");
}

void copy_now(int device, const Copy& copy) {
  check_copy(copy);
  refuse_during_capture(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);
  if (!is_empty(copy)) run_on_host(device, CopyTask(copy));
}

void copy_async(Stream& stream, const Copy& copy) {
  check_copy(copy);
  if (is_empty(copy)) return;
  auto task = std::make_shared<CopyTask>(copy);
  if (!is_pageable(copy.to) && !is_pageable(copy.from)) {
    enqueue(stream, std::move(task));
    return;
  }
  refuse_if_captured(stream, "copy host memory that is not pinned");
  if (!is_pageable(copy.to) && span_of(copy, copy.from) <= kMostStaged) {
    task->stage();
    stream.submit(std::move(task));
  } else if (on_task_queue_thread()) {
    stream.wait_regardless(stream.submit(std::move(task)));
  } else {
    stream.run_and_wait(std::move(task));
    // The caller may read pageable memory as soon as this returns, so it counts as a
    // synchronisation.
    if (is_pageable(copy.to)) stream.synchronize();
  }
}

void fill_now(int device, void* first, uint8_t value, uint64_t bytes) {
  refuse_during_capture(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);
  run_on_host(device, FillTask(first, value, bytes));
}

void fill_async(Stream& stream, void* first, uint8_t value, uint64_t bytes) {
  enqueue(stream, std::make_shared<FillTask>(first, value, bytes));
}

}  // namespace uncanny::runtime
