// Instructions that work lane by lane on registers, and reductions across their lanes.
#pragma once

#include "types.h"

#define UNCANNY_COMPUTE(Name, What, first, second)                                                 \
  uncanny_aicore_register_compute(machine::register_call<T>(#Name, machine::Operation::What, &dst, \
                                                            first, second, mask, kMode),           \
                                  site)

#define UNCANNY_REGISTER_OF_TWO(Name, What, Second)                                         \
  template <class T, MaskMergeMode kMode = MaskMergeMode::ZEROING>                          \
  void Name(RegTensor<T>& dst, const RegTensor<T>& a, const Second& b, const MaskReg& mask, \
            Site site = Site()) {                                                           \
    UNCANNY_COMPUTE(Name, What, a, b);                                                      \
  }
#define UNCANNY_REGISTER_BINARY(Name, What) UNCANNY_REGISTER_OF_TWO(Name, What, RegTensor<T>)
#define UNCANNY_REGISTER_SCALAR(Name, What) UNCANNY_REGISTER_OF_TWO(Name, What, machine::Scalar<T>)

#define UNCANNY_REGISTER_OF_ONE(Name, What, second)                                                \
  template <class T, MaskMergeMode kMode = MaskMergeMode::ZEROING>                                 \
  void Name(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask, Site site = Site()) { \
    UNCANNY_COMPUTE(Name, What, src, second);                                                      \
  }
#define UNCANNY_REGISTER_UNARY(Name, What) UNCANNY_REGISTER_OF_ONE(Name, What, src)

/// The distances are signed, whatever is shifted.
#define UNCANNY_REGISTER_SHIFT(Name)                                                               \
  template <class T, class Distance, MaskMergeMode kMode = MaskMergeMode::ZEROING>                 \
  void Name(RegTensor<T>& dst, const RegTensor<T>& src, const RegTensor<Distance>& distances,      \
            const MaskReg& mask, Site site = Site()) {                                             \
    static_assert(sizeof(T) == sizeof(Distance), #Name " takes distances of its operand's width"); \
    UNCANNY_COMPUTE(Name, Name, src, reinterpret_cast<const RegTensor<T>&>(distances));            \
  }

#define UNCANNY_REGISTER_COMPARISON(Name, Second)                                        \
  template <class T, CMPMODE kMode = CMPMODE::EQ>                                        \
  void Name(MaskReg& dst, const RegTensor<T>& a, const Second& b, const MaskReg& mask,   \
            Site site = Site()) {                                                        \
    uncanny_aicore_register_compare(                                                     \
        machine::register_call<T>(#Name, machine::Operation::Compare, &dst, a, b, mask), \
        static_cast<int>(kMode), site);                                                  \
  }

#define UNCANNY_REGISTER_REDUCTION(Name, What, Over)                                               \
  template <class T>                                                                               \
  void Name(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask, Site site = Site()) { \
    uncanny_aicore_register_reduce(                                                                \
        machine::register_call<T>(#Name, machine::Operation::What, &dst, src, src, mask),          \
        machine::Fold::Over, site);                                                                \
  }

namespace AscendC::MicroAPI {

enum class ReduceType : uint8_t { SUM, MAX, MIN };

// clang-format off
UNCANNY_REGISTER_BINARY(Add, Add) UNCANNY_REGISTER_BINARY(Sub, Sub) UNCANNY_REGISTER_BINARY(Mul, Mul)
UNCANNY_REGISTER_BINARY(Div, Div) UNCANNY_REGISTER_BINARY(Max, Max) UNCANNY_REGISTER_BINARY(Min, Min)
UNCANNY_REGISTER_BINARY(And, And) UNCANNY_REGISTER_BINARY(Or, Or) UNCANNY_REGISTER_BINARY(Xor, Xor)
UNCANNY_REGISTER_BINARY(Prelu, LeakyRelu) UNCANNY_REGISTER_BINARY(MulAddDst, MulAddDst)
UNCANNY_REGISTER_BINARY(FusedMulDstAdd, FusedMulAdd) UNCANNY_REGISTER_BINARY(MulDstAdd, FusedMulAdd)
UNCANNY_REGISTER_SHIFT(ShiftLeft) UNCANNY_REGISTER_SHIFT(ShiftRight)

UNCANNY_REGISTER_SCALAR(Adds, Add) UNCANNY_REGISTER_SCALAR(Muls, Mul)
UNCANNY_REGISTER_SCALAR(Maxs, Max) UNCANNY_REGISTER_SCALAR(Mins, Min)
UNCANNY_REGISTER_SCALAR(ShiftLefts, ShiftLeft) UNCANNY_REGISTER_SCALAR(ShiftRights, ShiftRight)
UNCANNY_REGISTER_SCALAR(LeakyRelu, LeakyRelu) UNCANNY_REGISTER_SCALAR(Axpy, MulAddDst)

UNCANNY_REGISTER_UNARY(Abs, Abs) UNCANNY_REGISTER_UNARY(Relu, Relu) UNCANNY_REGISTER_UNARY(Not, Not)
UNCANNY_REGISTER_UNARY(Exp, Exp) UNCANNY_REGISTER_UNARY(Sqrt, Sqrt) UNCANNY_REGISTER_UNARY(Ln, Ln)
UNCANNY_REGISTER_UNARY(Log, Ln) UNCANNY_REGISTER_UNARY(Log2, Log2) UNCANNY_REGISTER_UNARY(Log10, Log10)
UNCANNY_REGISTER_OF_ONE(Neg, Mul, machine::Scalar<T>(-1))

UNCANNY_REGISTER_COMPARISON(Compare, RegTensor<T>)
UNCANNY_REGISTER_COMPARISON(Compares, machine::Scalar<T>)
UNCANNY_REGISTER_COMPARISON(CompareScalar, machine::Scalar<T>)

UNCANNY_REGISTER_REDUCTION(ReduceSum, Add, Repeat) UNCANNY_REGISTER_REDUCTION(ReduceSumWithDataBlock, Add, Block)
UNCANNY_REGISTER_REDUCTION(ReduceMax, Max, Repeat) UNCANNY_REGISTER_REDUCTION(ReduceMaxWithDataBlock, Max, Block)
UNCANNY_REGISTER_REDUCTION(ReduceMin, Min, Repeat) UNCANNY_REGISTER_REDUCTION(ReduceMinWithDataBlock, Min, Block)
UNCANNY_REGISTER_REDUCTION(PairReduceSum, Add, Pair)

template <ReduceType kType, class T>
void Reduce(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask, Site site = Site()) {
  if (kType == ReduceType::SUM) return ReduceSum(dst, src, mask, site);
  kType == ReduceType::MAX ? ReduceMax(dst, src, mask, site) : ReduceMin(dst, src, mask, site);
}
// clang-format on

template <class T, MaskMergeMode kMode = MaskMergeMode::ZEROING>
void Duplicate(RegTensor<T>& dst, const machine::Scalar<T>& value,
               const MaskReg& mask = machine::every_lane<T>(), Site site = Site()) {
  UNCANNY_COMPUTE(Duplicate, Copy, dst, value);
}

/// Fills `dst` with the first or the last lane of `src`.
template <class T, HighLowPart kLane = HighLowPart::LOWEST,
          MaskMergeMode kMode = MaskMergeMode::ZEROING>
void Duplicate(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask,
               Site site = Site()) {
  Duplicate<T, kMode>(dst, src.lanes[kLane == HighLowPart::LOWEST ? 0 : src.kLanes - 1], mask,
                      site);
}

/// Lanes that are off keep their values.
template <class T, MaskMergeMode kMode = MaskMergeMode::MERGING>
void Move(RegTensor<T>& dst, const RegTensor<T>& src,
          const MaskReg& mask = machine::every_lane<T>(), Site site = Site()) {
  UNCANNY_COMPUTE(Move, Copy, src, src);
}

/// `a` where the mask is on, else `b`.
template <class T>
void Select(RegTensor<T>& dst, const RegTensor<T>& a, const RegTensor<T>& b, const MaskReg& mask,
            Site site = Site()) {
  RegTensor<T> chosen = b;
  Move(chosen, a, mask, site);
  dst = chosen;
}

}  // namespace AscendC::MicroAPI

#undef UNCANNY_REGISTER_REDUCTION
#undef UNCANNY_REGISTER_COMPARISON
#undef UNCANNY_REGISTER_SHIFT
#undef UNCANNY_REGISTER_UNARY
#undef UNCANNY_REGISTER_OF_ONE
#undef UNCANNY_REGISTER_SCALAR
#undef UNCANNY_REGISTER_BINARY
#undef UNCANNY_REGISTER_OF_TWO
#undef UNCANNY_COMPUTE
