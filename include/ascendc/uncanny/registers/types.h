// The MicroAPI's keywords, and its registers of 256 bytes.
#pragma once

#include "../vector.h"
#include "machine.h"

// A card's compiler needs to be told where registers are used. Here they are ordinary variables.
#ifdef __UNCANNY_ASCENDC__
#define __VEC_SCOPE__ __uncanny_vector_scope
#else
#define __VEC_SCOPE__
#endif
#define __simd_vf__
#define __simd_callee__
#define __local_mem__ __ubuf__

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = machine::kRegisterBytes;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

namespace MicroAPI {

enum class MaskMergeMode : uint8_t { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart : uint8_t { LOWEST, HIGHEST };

using MaskReg = machine::Predicate;

template <class T>
struct RegTensor {
  using ActualT = T;
  static constexpr int kLanes = machine::kRegisterBytes / sizeof(T);

  /// A card's registers hold leftovers, and a kernel must not pass for finding zeros there.
  RegTensor() { __builtin_memset(static_cast<void*>(lanes), 0x7b, sizeof(lanes)); }

  T lanes[kLanes];
};

}  // namespace MicroAPI

/// The newer name.
namespace Reg = MicroAPI;

namespace machine {

/// The driver puts one in a __VEC_SCOPE__ for each count that it takes from outside.
class Restorer {
 public:
  explicit Restorer(uint32_t& count) : count_(count), before_(count) {}
  ~Restorer() { count_ = before_; }

 private:
  uint32_t& count_;
  uint32_t before_;
};

template <class T>
Predicate every_lane() {
  return Predicate::leading(kRegisterBytes, sizeof(T));
}

template <class T>
MicroAPI::RegTensor<T> zeroed_register() {
  MicroAPI::RegTensor<T> zeros;
  __builtin_memset(static_cast<void*>(zeros.lanes), 0, kRegisterBytes);
  return zeros;
}

template <class T>
RegisterCall register_call(const char* name, Operation operation, void* target,
                           const MicroAPI::RegTensor<T>& first,
                           const MicroAPI::RegTensor<T>& second, const Predicate& mask,
                           MicroAPI::MaskMergeMode mode = MicroAPI::MaskMergeMode::ZEROING) {
  return {name,   operation, element_of<T>(),
          target, &first,    &second,
          false,  &mask,     mode == MicroAPI::MaskMergeMode::MERGING};
}

template <class T>
RegisterCall register_call(const char* name, Operation operation, void* target,
                           const MicroAPI::RegTensor<T>& first, const Scalar<T>& second,
                           const Predicate& mask,
                           MicroAPI::MaskMergeMode mode = MicroAPI::MaskMergeMode::ZEROING) {
  RegisterCall call = register_call(name, operation, target, first, first, mask, mode);
  call.second = &second.value;
  call.second_is_scalar = true;
  return call;
}

}  // namespace machine
}  // namespace AscendC
