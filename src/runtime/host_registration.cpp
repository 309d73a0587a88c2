#include "runtime/host_registration.h"

#include <map>

#include "base/error.h"
#include "runtime/address_space.h"
#include "runtime/locked.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

struct Registrations {
  struct Range {
    Block block;
    bool mapped;
    bool was_pinned;  ///< If not, the address space lists `block` for as long as this lasts.
  };

  auto first_in(Extent extent) {
    const auto entry = by_end.upper_bound(extent.begin);
    return entry != by_end.end() && entry->second.block.extent().overlaps(extent) ? entry
                                                                                  : by_end.end();
  }

  auto holding(const void* address) { return first_in(extent_of(byte_region(address, 1, {}, ""))); }

  std::map<uintptr_t, Range> by_end;
};

Registrations::Range take_registration(const void* first, std::string_view argument) {
  const Locked<Registrations> registrations;
  const auto entry = registrations->holding(first);
  require(entry != registrations->by_end.end() && entry->second.block.first == first,
          "{} must be the start of a registered range, but is {}", argument, first);
  return registrations->by_end.extract(entry).mapped();
}

}  // namespace

void register_host(void* first, uint64_t bytes, bool mapped) {
  const Block block{static_cast<std::byte*>(first), bytes, kHost, Block::Origin::Registered};
  require(block.extent().begin < block.extent().end,
          "size must be greater than 0 and within the address space, but is {}", bytes);
  const auto known = find_run(first, bytes);
  const bool was_pinned = known && known->origin == Block::Origin::Allocated &&
                          known->device == kHost && known->holds(first, bytes);
  // This refuses device memory, and a range that is only partly in an allocation.
  if (!was_pinned) add_block(block, nullptr);
  const Locked<Registrations> registrations;
  if (const auto other = registrations->first_in(block.extent());
      other != registrations->by_end.end()) {
    refuse("the range must be unregistered, but overlaps {}", describe(other->second.block));
  }
  registrations->by_end.emplace(block.extent().end,
                                Registrations::Range{block, mapped, was_pinned});
}

void unregister_host(void* first, std::string_view argument) {
  const auto range = take_registration(first, argument);
  if (range.was_pinned) return;
  Stream::finish_queued_work();
  remove_block(range.block);
}

bool is_mapped_host(const void* address) {
  const Locked<Registrations> registrations;
  const auto entry = registrations->holding(address);
  return entry != registrations->by_end.end() && entry->second.mapped;
}

void forget_registrations(Extent extent) {
  const Locked<Registrations> registrations;
  auto& ranges = registrations->by_end;
  ranges.erase(ranges.upper_bound(extent.begin), ranges.upper_bound(extent.end));
}

}  // namespace uncanny::runtime
