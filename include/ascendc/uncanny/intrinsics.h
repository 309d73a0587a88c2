// The compiler's own functions for registers, flags and copies, which kernels use beside Ascend
// C's.
#pragma once

#include "copies.h"
#include "flags.h"
#include "vector.h"

namespace AscendC::machine {

/// A small address is an offset into the memory, as all on-chip addresses are on a card.
inline uint8_t* resolve(Memory memory, uintptr_t address) {
  constexpr uintptr_t kLargestOffset = 1 << 20;
  const bool is_offset = memory != Memory::Global && address <= kLargestOffset;
  return is_offset ? uncanny_aicore_base(memory) + address : reinterpret_cast<uint8_t*>(address);
}

/// The driver puts this in each cast to a `__ubuf__` pointer, so that the kernel can read through
/// it.
struct UnifiedAddress {
  void* pointer;

  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  explicit UnifiedAddress(Integer address) : pointer(resolve(Memory::Unified, address)) {}
  explicit UnifiedAddress(const volatile void* address) : pointer(const_cast<void*>(address)) {}
  explicit operator void*() const { return pointer; }
};

template <class T>
LocalTensor<T> raw(Memory memory, const T* pointer) {
  return LocalTensor<T>({resolve(memory, reinterpret_cast<uintptr_t>(pointer)), kUnknownSize,
                         Element::UInt8, memory});
}

template <class T>
GlobalTensor<T> raw_global(const T* pointer) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(pointer);
  return tensor;
}

}  // namespace AscendC::machine

inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetTaskRation(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetTaskRation(); }

inline void set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask(high, low); }
inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_atomic_none() { AscendC::SetAtomicNone(); }

inline void set_ffts_base_addr(uint64_t address) { AscendC::SetSyncBaseAddr(address); }

/// The message has the mode in bits 4 and 5, and the flag in bits 8 to 11.
inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message,
                                 AscendC::Site site = AscendC::Site()) {
  uncanny_aicore_set_cross_flag_on(AscendC::machine::pipe_of(pipe),
                                   static_cast<int>(message >> 4 & 3),
                                   static_cast<int>(message >> 8 & 15), site);
}

inline void wait_flag_dev(int64_t id, AscendC::Site site = AscendC::Site()) {
  AscendC::CrossCoreWaitFlag(id, site);
}

/// On a vector core, an address in the Unified Buffer, which the kernel may read through. A cube
/// core has several memories, so there it stays an offset.
inline uint64_t get_imm(uint64_t offset) {
  if (AscendC::machine::uncanny_aicore_core().is_cube) return offset;
  return AscendC::LocalTensor<uint8_t>(AscendC::TPosition::VECCALC, offset, 0).GetPhyAddr();
}

#define UNCANNY_RAW_COPY(name, To, From)                                                     \
  inline void name(void* dst, const void* src, uint8_t /*stream*/, uint16_t count,           \
                   uint16_t length, uint16_t source_gap, uint16_t target_gap,                \
                   AscendC::Site site = AscendC::Site()) {                                   \
    using namespace AscendC::machine;                                                        \
    AscendC::DataCopy(raw(Memory::To, static_cast<uint8_t*>(dst)),                           \
                      raw(Memory::From, static_cast<const uint8_t*>(src)),                   \
                      AscendC::DataCopyParams(count, length, source_gap, target_gap), site); \
  }

UNCANNY_RAW_COPY(copy_gm_to_ubuf, Unified, Global)
UNCANNY_RAW_COPY(copy_ubuf_to_gm, Global, Unified)
UNCANNY_RAW_COPY(copy_ubuf_to_ubuf, Unified, Unified)
UNCANNY_RAW_COPY(copy_gm_to_cbuf, L1, Global)
#undef UNCANNY_RAW_COPY

/// DataCopyPad, for elements of type T.
#define UNCANNY_RAW_PADDED_COPIES(suffix, T)                                                  \
  inline void copy_gm_to_ubuf_align_##suffix(                                                 \
      void* dst, const void* src, uint8_t /*stream*/, uint16_t count, uint32_t bytes,         \
      uint8_t left, uint8_t right, uint32_t source_gap, uint32_t target_gap,                  \
      AscendC::Site site = AscendC::Site()) {                                                 \
    using namespace AscendC::machine;                                                         \
    AscendC::DataCopyPad(raw(Memory::Unified, static_cast<T*>(dst)),                          \
                         raw_global(static_cast<const T*>(src)),                              \
                         AscendC::DataCopyExtParams(count, bytes, source_gap, target_gap, 0), \
                         {false, left, right}, site);                                         \
  }                                                                                           \
  inline void copy_ubuf_to_gm_align_##suffix(                                                 \
      void* dst, const void* src, uint8_t /*stream*/, uint16_t count, uint32_t bytes,         \
      uint8_t /*left*/, uint8_t /*right*/, uint32_t source_gap, uint32_t target_gap,          \
      AscendC::Site site = AscendC::Site()) {                                                 \
    using namespace AscendC::machine;                                                         \
    AscendC::DataCopyPad(                                                                     \
        raw_global(static_cast<T*>(dst)), raw(Memory::Unified, static_cast<const T*>(src)),   \
        AscendC::DataCopyExtParams(count, bytes, source_gap, target_gap, 0), site);           \
  }

UNCANNY_RAW_PADDED_COPIES(b8, uint8_t)
UNCANNY_RAW_PADDED_COPIES(b16, uint16_t)
UNCANNY_RAW_PADDED_COPIES(b32, uint32_t)
#undef UNCANNY_RAW_PADDED_COPIES
