// Between registers and addresses in the Unified Buffer that need not start a block.
#pragma once

#include "transfers.h"

namespace AscendC {

/// AR counts the bytes that stores without a count have appended.
enum class SpecialPurposeReg : uint8_t { AR };

template <SpecialPurposeReg kRegister>
int64_t GetSpr() {
  return machine::uncanny_aicore_registers().appended_bytes;
}

namespace machine {

/// Holds the part of a block that lies between one unaligned access and the next.
class Remainder {
 public:
  void prime() { is_primed_ = true; }

  void load(void* target, const uint8_t* address, int alignment, Site site) const {
    if (!is_primed_)
      uncanny_aicore_fault("an unaligned load's UnalignReg is empty", "call LoadUnAlignPre first",
                           site);
    uncanny_aicore_load_bytes(target, address, kRegisterBytes, alignment, site);
  }

  /// Writes up to the last boundary between blocks, and keeps the rest, as a card does.
  void store(uint8_t* address, const void* source, uint64_t bytes, Site site) {
    if (bytes > kRegisterBytes)
      uncanny_aicore_fault("an unaligned store takes at most one register", nullptr, site);
    if (held_ == 0) first_ = address;
    if (first_ + held_ != address) {
      uncanny_aicore_fault("an unaligned store does not start where the last one ended",
                           "call StoreUnAlignPost between them", site);
    }
    __builtin_memcpy(bytes_ + held_, source, bytes);
    held_ += bytes;
    const int past_boundary = reinterpret_cast<uintptr_t>(first_ + held_) % ONE_BLK_SIZE;
    write(max(held_ - past_boundary, 0), site);
  }

  void flush(Site site) { write(held_, site); }

 private:
  void write(int bytes, Site site) {
    if (bytes == 0) return;
    uncanny_aicore_store_bytes(first_, bytes_, bytes, 1, site);
    first_ += bytes;
    held_ -= bytes;
    __builtin_memmove(bytes_, bytes_ + bytes, held_);
  }

  bool is_primed_ = false;
  uint8_t* first_ = nullptr;
  int held_ = 0;
  uint8_t bytes_[kRegisterBytes + ONE_BLK_SIZE];
};

inline void append_squeezed(const void* base, const void* source, Remainder& remainder, Site site) {
  Registers& registers = uncanny_aicore_registers();
  const int32_t bytes = std::exchange(registers.squeezed_bytes, -1);
  if (bytes < 0) {
    uncanny_aicore_fault("an unaligned store has no count",
                         "give it one, or put a Squeeze with STORE_REG before it", site);
  }
  remainder.store(in_unified(base, registers.appended_bytes), source, bytes, site);
  registers.appended_bytes += bytes;
}

}  // namespace machine

namespace MicroAPI {

using UnalignReg = machine::Remainder;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

template <SpecialPurposeReg kRegister>
void ClearSpr() {
  machine::uncanny_aicore_registers().appended_bytes = 0;
}

/// The forms with a count advance the pointer by it.
#define UNCANNY_UNALIGNED_TRANSFERS(Load, Store)                                            \
  template <class T>                                                                        \
  void Load##Pre(UnalignReg& remainder, const T* /*src*/) {                                 \
    remainder.prime();                                                                      \
  }                                                                                         \
  template <class T>                                                                        \
  void Load(RegTensor<T>& dst, UnalignReg& remainder, const T* src, Site site = Site()) {   \
    remainder.load(&dst, machine::in_unified(src), sizeof(T), site);                        \
  }                                                                                         \
  template <class T, PostLiteral kPost = PostLiteral::POST_MODE_UPDATE>                     \
  void Load(RegTensor<T>& dst, UnalignReg& remainder, T*& src, uint32_t count,              \
            Site site = Site()) {                                                           \
    Load(dst, remainder, std::exchange(src, src + count), site);                            \
  }                                                                                         \
  template <class T, PostLiteral kPost = PostLiteral::POST_MODE_UPDATE>                     \
  void Store(T*& dst, const RegTensor<T>& src, UnalignReg& remainder, uint32_t count,       \
             Site site = Site()) {                                                          \
    remainder.store(machine::in_unified(dst), &src, count * sizeof(T), site);               \
    dst += count;                                                                           \
  }                                                                                         \
  template <class T, PostLiteral kPost = PostLiteral::POST_MODE_UPDATE>                     \
  void Store(T* base, const RegTensor<T>& src, UnalignReg& remainder, Site site = Site()) { \
    machine::append_squeezed(base, &src, remainder, site);                                  \
  }                                                                                         \
  template <class T, PostLiteral kPost = PostLiteral::POST_MODE_UPDATE>                     \
  void Store##Post(T*& dst, UnalignReg& remainder, int32_t count, Site site = Site()) {     \
    remainder.flush(site);                                                                  \
    dst += count;                                                                           \
  }                                                                                         \
  template <class T>                                                                        \
  void Store##Post(T* /*base*/, UnalignReg& remainder, Site site = Site()) {                \
    remainder.flush(site);                                                                  \
  }

UNCANNY_UNALIGNED_TRANSFERS(LoadUnAlign, StoreUnAlign)
UNCANNY_UNALIGNED_TRANSFERS(DataCopyUnAlign, DataCopyUnAlign)
#undef UNCANNY_UNALIGNED_TRANSFERS

}  // namespace MicroAPI
}  // namespace AscendC
