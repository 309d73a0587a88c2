#include "runtime/virtual_memory.h"

#include <atomic>
#include <iterator>
#include <map>
#include <memory>

#include "base/error.h"
#include "base/handle_table.h"
#include "base/integer_math.h"
#include "base/scratch.h"
#include "runtime/address_space.h"
#include "runtime/locked.h"
#include "runtime/memory.h"
#include "runtime/pages.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

struct Reservations {
  std::map<const void*, std::shared_ptr<Pages>> by_start;
};

/// Private pages that move to wherever they are mapped. Unlike shared memory they get huge pages,
/// need no file descriptor, and cannot be written through a second address.
struct Physical {
  Physical(int device, uint64_t bytes) : device(device), bytes(bytes), charge(device, bytes) {}

  int device;
  uint64_t bytes;
  Charge charge;
  std::atomic<bool> mapped = false;
  std::unique_ptr<Pages> parked;  ///< The contents between one mapping and the next.
};

uint64_t whole_pages(uint64_t bytes) {
  constexpr uint64_t kMost = uint64_t{1} << 60;
  require(bytes > 0 && bytes <= kMost, "size must be from 1 to 2^60, but is {}", bytes);
  return round_up(bytes, kHugePage);
}

Block block_of(const Pages& pages) { return {pages.data(), pages.size()}; }

bool is_reserved(const void* first, uint64_t bytes) {
  const Locked<Reservations> reservations;
  const auto entry = reservations->by_start.upper_bound(first);
  return entry != reservations->by_start.begin() &&
         block_of(*std::prev(entry)->second).holds(first, bytes);
}

[[noreturn]] void refuse_handle(const void* handle) {
  refuse("handle must be live physical memory, but {} was freed or never allocated", handle);
}

}  // namespace

void* reserve_addresses(uint64_t bytes) {
  const auto pages = std::make_shared<Pages>(whole_pages(bytes), Pages::Use::Reservation);
  Locked<Reservations>()->by_start.emplace(pages->data(), pages);
  return pages->data();
}

void release_addresses(void* first) {
  std::shared_ptr<Pages> pages;
  {
    const Locked<Reservations> reservations;
    const auto entry = reservations->by_start.find(first);
    require(entry != reservations->by_start.end(),
            "virPtr must be the start of a live reservation, but is {}", first);
    pages = entry->second;
  }
  require(!any_block_in(block_of(*pages).extent()),
          "virPtr must have nothing mapped, but part of the reservation at {} still is", first);
  Locked<Reservations>()->by_start.erase(first);
}

void* allocate_physical(int device, uint64_t bytes) {
  return HandleTable<Physical>::instance().add(
      std::make_shared<Physical>(device, whole_pages(bytes)));
}

void free_physical(void* handle) {
  if (!HandleTable<Physical>::instance().remove(handle)) refuse_handle(handle);
  give_back_spare_scratch();  // As `free_device` does.
}

void map_physical(void* first, uint64_t bytes, void* handle) {
  const auto physical = HandleTable<Physical>::instance().find(handle);
  if (!physical) refuse_handle(handle);
  require(whole_pages(bytes) == physical->bytes,
          "size must be that of the physical memory, {}, but is {}", physical->bytes, bytes);
  const Block block{static_cast<std::byte*>(first), physical->bytes, physical->device,
                    Block::Origin::Mapped};
  require(block.extent().begin % kHugePage == 0, "virPtr must be aligned to 2 MiB, but is {}",
          first);
  require(is_reserved(first, block.bytes),
          "virPtr must have {} reserved bytes after it, but {} has not", block.bytes, first);
  require(!any_block_in(block.extent()), "virPtr must be unmapped, but {} is in use", first);
  require(!physical->mapped.exchange(true),
          "handle is already mapped, and Uncanny cannot map memory at two addresses at once");
  try {
    open_pages(block.first, block.bytes);
  } catch (const Error&) {
    physical->mapped = false;
    throw;
  }
  if (const auto parked = std::move(physical->parked)) {
    move_pages(parked->data(), block.first, block.bytes);
  }
  add_block(block, physical);
}

void unmap_physical(void* first) {
  const Block block = block_starting_at(first, "virPtr");
  if (block.origin != Block::Origin::Mapped) {
    refuse("virPtr must be a mapping, but is {}", describe(block));
  }
  Stream::finish_queued_work();
  auto parked = std::make_unique<Pages>(block.bytes, Pages::Use::Memory);
  const auto physical = std::static_pointer_cast<Physical>(remove_block(block));
  move_pages(block.first, parked->data(), block.bytes);
  close_pages(block.first, block.bytes);
  physical->parked = std::move(parked);
  physical->mapped = false;
}

}  // namespace uncanny::runtime
