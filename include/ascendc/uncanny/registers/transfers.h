// Between registers and aligned addresses in the Unified Buffer.
#pragma once

#include <utility>

#include "../intrinsics.h"
#include "types.h"

namespace AscendC {
namespace MicroAPI {

// The number in a name is the bits in an element, whatever the register's type.
enum class LoadDist : uint8_t {
  DIST_NORM,
  DIST_BRC_B8,
  DIST_BRC_B16,
  DIST_BRC_B32,
  DIST_US_B8,
  DIST_US_B16,
  DIST_DS_B8,
  DIST_DS_B16,
  DIST_UNPACK_B8,
  DIST_UNPACK_B16,
  DIST_UNPACK_B32,
  DIST_UNPACK4_B8,
  DIST_BLK,
  DIST_E2B_B16,
  DIST_E2B_B32,
  DIST_DINTLV_B8,
  DIST_DINTLV_B16,
  DIST_DINTLV_B32,
};

enum class StoreDist : uint8_t {
  DIST_NORM,
  DIST_NORM_B8,
  DIST_NORM_B16,
  DIST_NORM_B32,
  DIST_FIRST_ELEMENT_B8,
  DIST_FIRST_ELEMENT_B16,
  DIST_FIRST_ELEMENT_B32,
  DIST_PACK_B16,
  DIST_PACK_B32,
  DIST_PACK_B64,
  DIST_PACK4_B32,
  DIST_INTLV_B8,
  DIST_INTLV_B16,
  DIST_INTLV_B32,
};

enum class PostLiteral : uint8_t { POST_MODE_UPDATE };
enum class MemType : uint8_t {
  VEC_STORE,
  VEC_LOAD,
  VEC_ALL,
  SCALAR_STORE,
  SCALAR_LOAD,
  SCALAR_ALL
};

struct AddrReg {
  int64_t bytes = 0;
};

/// The sum of each index times its stride, in elements of T.
template <class T>
AddrReg CreateAddrReg(int64_t index0, int64_t stride0, int64_t index1 = 0, int64_t stride1 = 0,
                      int64_t index2 = 0, int64_t stride2 = 0, int64_t index3 = 0,
                      int64_t stride3 = 0) {
  return {(index0 * stride0 + index1 * stride1 + index2 * stride2 + index3 * stride3) *
          int64_t{sizeof(T)}};
}

/// Loads and stores are complete here when they return.
template <MemType kEarlier, MemType kLater>
void LocalMemBar() {}

}  // namespace MicroAPI

namespace machine {

inline uint8_t* in_unified(const volatile void* address, int64_t offset = 0) {
  return resolve(Memory::Unified, reinterpret_cast<uintptr_t>(address) + offset);
}

inline Spread spread_of(MicroAPI::LoadDist distribution) {
  constexpr int kAll = kRegisterBytes;
  static constexpr Spread kSpreads[] = {
      {1, 1},  // NORM
      {1, 1, 1, 1},
      {2, 2, 1, 1},
      {4, 4, 1, 1},  // BRC
      {1, 1, 2},
      {2, 2, 2},  // US
      {1, 1, 1, kAll, 2},
      {2, 2, 1, kAll, 2},  // DS
      {2, 1},
      {4, 2},
      {8, 4},
      {4, 1},        // UNPACK
      {8, 8, 1, 4},  // BLK
      {2, 2, 16},
      {4, 4, 8},  // E2B
      {1, 1, 1, kAll, 2},
      {2, 2, 1, kAll, 2},
      {4, 4, 1, kAll, 2},  // DINTLV
  };
  return kSpreads[static_cast<int>(distribution)];
}

inline Spread spread_of(MicroAPI::StoreDist distribution, int own_bytes) {
  constexpr int kAll = kRegisterBytes;
  static constexpr Spread kSpreads[] = {
      {1, 1},
      {2, 2},
      {4, 4},  // NORM
      {1, 1, 1, 1},
      {2, 2, 1, 1},
      {4, 4, 1, 1},  // FIRST_ELEMENT
      {2, 1},
      {4, 2},
      {8, 4},
      {4, 1},  // PACK
      {1, 1, 1, kAll, 2},
      {2, 2, 1, kAll, 2},
      {4, 4, 1, kAll, 2},  // INTLV
  };
  if (distribution == MicroAPI::StoreDist::DIST_NORM) return {own_bytes, own_bytes};
  return kSpreads[static_cast<int>(distribution) - 1];
}

inline void require_registers(bool needs_two, bool has_two, Site site) {
  if (needs_two != has_two)
    uncanny_aicore_fault("DINTLV and INTLV take two registers, and other distributions one",
                         nullptr, site);
}

/// `odd` is null unless the distribution has two registers.
inline void load_registers(void* even, void* odd, const uint8_t* address,
                           MicroAPI::LoadDist distribution, Site site) {
  require_registers(distribution >= MicroAPI::LoadDist::DIST_DINTLV_B8, odd != nullptr, site);
  Spread spread = spread_of(distribution);
  uncanny_aicore_register_load(even, address, spread, site);
  spread.first = 1;
  if (odd != nullptr) uncanny_aicore_register_load(odd, address, spread, site);
}

inline void store_registers(uint8_t* address, const void* even, const void* odd,
                            MicroAPI::StoreDist distribution, int own_bytes, const Predicate& mask,
                            Site site) {
  require_registers(distribution >= MicroAPI::StoreDist::DIST_INTLV_B8, odd != nullptr, site);
  Spread spread = spread_of(distribution, own_bytes);
  const Predicate& stored = spread.period == 1 ? Predicate::leading(1, 1) : mask;
  uncanny_aicore_register_store(address, even, spread, stored, site);
  spread.first = 1;
  if (odd != nullptr) uncanny_aicore_register_store(address, odd, spread, stored, site);
}

/// Calls `move(lane, its element's address)` for each lane that is on.
template <class T, class Index, class Move>
void for_each_indexed(const T* base, const MicroAPI::RegTensor<Index>& indices,
                      const Predicate& mask, Move move) {
  static_assert(std::is_unsigned_v<Index> && sizeof(Index) == sizeof(T),
                "Uncanny gathers and scatters by unsigned indices of the elements' width");
  for (int lane = 0; lane < indices.kLanes; ++lane) {
    if (mask.has(lane * sizeof(T))) move(lane, in_unified(base, indices.lanes[lane] * sizeof(T)));
  }
}

}  // namespace machine

namespace MicroAPI {

#define UNCANNY_REGISTER_LOADS(Name)                                                             \
  template <class T, LoadDist kDist = LoadDist::DIST_NORM, class Lane>                           \
  void Name(RegTensor<Lane>& dst, const T* src, AddrReg offset = {}, Site site = Site()) {       \
    machine::load_registers(&dst, nullptr, machine::in_unified(src, offset.bytes), kDist, site); \
  }                                                                                              \
  template <class T, LoadDist kDist, class Lane>                                                 \
  void Name(RegTensor<Lane>& even, RegTensor<Lane>& odd, const T* src, AddrReg offset = {},      \
            Site site = Site()) {                                                                \
    machine::load_registers(&even, &odd, machine::in_unified(src, offset.bytes), kDist, site);   \
  }                                                                                              \
  template <class T, PostLiteral kPost, LoadDist kDist = LoadDist::DIST_NORM, class Lane>        \
  void Name(RegTensor<Lane>& dst, T*& src, int32_t advance, Site site = Site()) {                \
    Name<T, kDist>(dst, std::exchange(src, src + advance), {}, site);                            \
  }                                                                                              \
  template <class T, PostLiteral kPost, LoadDist kDist, class Lane>                              \
  void Name(RegTensor<Lane>& even, RegTensor<Lane>& odd, T*& src, int32_t advance,               \
            Site site = Site()) {                                                                \
    Name<T, kDist>(even, odd, std::exchange(src, src + advance), {}, site);                      \
  }                                                                                              \
  template <class T>                                                                             \
  void Name(MaskReg& dst, const T* src, AddrReg offset = {}, Site site = Site()) {               \
    uncanny_aicore_load_bytes(&dst, machine::in_unified(src, offset.bytes), sizeof(dst),         \
                              ONE_BLK_SIZE, site);                                               \
  }

#define UNCANNY_REGISTER_STORES(Name)                                                              \
  template <class T, StoreDist kDist = StoreDist::DIST_NORM, class Lane>                           \
  void Name(T* dst, const RegTensor<Lane>& src, AddrReg offset, const MaskReg& mask,               \
            Site site = Site()) {                                                                  \
    machine::store_registers(machine::in_unified(dst, offset.bytes), &src, nullptr, kDist,         \
                             sizeof(T), mask, site);                                               \
  }                                                                                                \
  template <class T, StoreDist kDist = StoreDist::DIST_NORM, class Lane>                           \
  void Name(T* dst, const RegTensor<Lane>& src, const MaskReg& mask, Site site = Site()) {         \
    Name<T, kDist>(dst, src, AddrReg(), mask, site);                                               \
  }                                                                                                \
  template <class T, StoreDist kDist, class Lane>                                                  \
  void Name(T* dst, const RegTensor<Lane>& even, const RegTensor<Lane>& odd, const MaskReg& mask,  \
            Site site = Site()) {                                                                  \
    machine::store_registers(machine::in_unified(dst), &even, &odd, kDist, sizeof(T), mask, site); \
  }                                                                                                \
  template <class T, PostLiteral kPost, StoreDist kDist = StoreDist::DIST_NORM, class Lane>        \
  void Name(T*& dst, const RegTensor<Lane>& src, int32_t advance, const MaskReg& mask,             \
            Site site = Site()) {                                                                  \
    Name<T, kDist>(std::exchange(dst, dst + advance), src, mask, site);                            \
  }                                                                                                \
  template <class T>                                                                               \
  void Name(T* dst, const MaskReg& src, AddrReg offset = {}, Site site = Site()) {                 \
    uncanny_aicore_store_bytes(machine::in_unified(dst, offset.bytes), &src, sizeof(src),          \
                               ONE_BLK_SIZE, site);                                                \
  }

/// Indices count elements. A lane that is off is gathered as zero.
#define UNCANNY_INDEXED_TRANSFERS(Gather, Scatter)                                         \
  template <class T, class Index>                                                          \
  void Gather(RegTensor<T>& dst, const T* base, const RegTensor<Index>& indices,           \
              const MaskReg& mask, Site site = Site()) {                                   \
    RegTensor<T> found = machine::zeroed_register<T>();                                    \
    machine::for_each_indexed(base, indices, mask, [&](int lane, const uint8_t* element) { \
      uncanny_aicore_load_bytes(&found.lanes[lane], element, sizeof(T), sizeof(T), site);  \
    });                                                                                    \
    dst = found;                                                                           \
  }                                                                                        \
  template <class T, class Index>                                                          \
  void Scatter(T* base, const RegTensor<T>& src, const RegTensor<Index>& indices,          \
               const MaskReg& mask, Site site = Site()) {                                  \
    machine::for_each_indexed(base, indices, mask, [&](int lane, uint8_t* element) {       \
      uncanny_aicore_store_bytes(element, &src.lanes[lane], sizeof(T), sizeof(T), site);   \
    });                                                                                    \
  }

UNCANNY_REGISTER_LOADS(LoadAlign)
UNCANNY_REGISTER_LOADS(DataCopy)
UNCANNY_REGISTER_STORES(StoreAlign)
UNCANNY_REGISTER_STORES(DataCopy)
UNCANNY_INDEXED_TRANSFERS(Gather, Scatter)
UNCANNY_INDEXED_TRANSFERS(DataCopyGather, DataCopyScatter)
#undef UNCANNY_REGISTER_LOADS
#undef UNCANNY_REGISTER_STORES
#undef UNCANNY_INDEXED_TRANSFERS

}  // namespace MicroAPI
}  // namespace AscendC
