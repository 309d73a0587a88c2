// Device and pinned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace uncanny::runtime {

/// UNCANNY_SHARE_CARDS: whether the memory of the user's other processes counts against a card.
bool cards_are_shared();

uint64_t free_memory(int device);

/// A share of a card's memory, held for as long as this lives. The host's is not counted.
class Charge {
 public:
  /// Throws if the card has less than this free.
  Charge(int device, uint64_t bytes);
  ~Charge();
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

 private:
  int device_;
  uint64_t bytes_;
};

/// Memory on a device, or pinned memory for kHost. It is committed only when touched.
void* allocate(int device, uint64_t bytes);

/// The same, freed with its last owner.
std::shared_ptr<std::byte> allocate_owned(int device, uint64_t bytes);

/// Frees at once as far as the caller can tell, without waiting for any stream. The pages
/// themselves stay until the work that is already queued has run.
void free_device(void* first, std::string_view argument);
void free_pinned(void* first, std::string_view argument);

}  // namespace uncanny::runtime
