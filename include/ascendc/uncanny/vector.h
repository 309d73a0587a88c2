// Elementwise vector instructions. Each has a form with a count, and one with a mask and repeats.
#pragma once

#include "tensors.h"

namespace AscendC {

struct UnaryRepeatParams {
  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t srcRepStride = 8;

  UnaryRepeatParams() = default;
  UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat, uint8_t src_repeat)
      : dstBlkStride(dst_block),
        srcBlkStride(src_block),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat) {}
};

struct BinaryRepeatParams {
  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t src0RepStride = 8;
  uint8_t src1RepStride = 8;

  BinaryRepeatParams() = default;
  BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                     uint8_t src0_repeat, uint8_t src1_repeat)
      : dstBlkStride(dst_block),
        src0BlkStride(src0_block),
        src1BlkStride(src1_block),
        dstRepStride(dst_repeat),
        src0RepStride(src0_repeat),
        src1RepStride(src1_repeat) {}
};

struct CopyRepeatParams {
  uint16_t dstStride = 1;
  uint16_t srcStride = 1;
  uint16_t dstRepeatSize = 8;
  uint16_t srcRepeatSize = 8;

  CopyRepeatParams() = default;
  CopyRepeatParams(uint16_t dst_stride, uint16_t src_stride, uint16_t dst_repeat_size,
                   uint16_t src_repeat_size)
      : dstStride(dst_stride),
        srcStride(src_stride),
        dstRepeatSize(dst_repeat_size),
        srcRepeatSize(src_repeat_size) {}
};

namespace machine {

/// A number of leading lanes, or two words with a bit for each lane.
class Mask {
 public:
  template <class Integer, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
  Mask(Integer lanes) : lanes_{Lanes::Kind::Leading, {static_cast<uint64_t>(lanes), 0}, 0} {}
  Mask(const uint64_t* bits) : lanes_{Lanes::Kind::Bits, {bits[0], bits[1]}, 0} {}

  /// Unless `is_set`, the mask is the one that SetVectorMask or the last instruction left.
  Lanes repeated(uint32_t repeats, bool is_set = true) const {
    return {
        is_set ? lanes_.kind : Lanes::Kind::Register, {lanes_.mask[0], lanes_.mask[1]}, repeats};
  }

 private:
  Lanes lanes_;
};

/// Any number, as a T. g++ would not turn a double into a half by itself.
template <class T>
struct Number {
  T value;

  template <class Given, class = decltype(static_cast<T>(std::declval<const Given&>()))>
  Number(const Given& given) : value(static_cast<T>(given)) {}
};

template <class T>
using Scalar = Exactly<Number<T>>;

inline Lanes counted(int64_t count) {
  return {Lanes::Kind::Count, {static_cast<uint64_t>(count), 0}, 1};
}

/// Fills in a call and makes it.
class Instruction {
 public:
  Instruction(const char* name, Operation operation, Lanes lanes)
      : call_{name, operation, lanes, {}, {}, 0, 0, 0, {}} {}

  template <class T>
  Instruction& with(const LocalTensor<T>& tensor) {
    call_.operands[given_++] = tensor.operand();
    return *this;
  }

  template <class T>
  Instruction& with(const T& scalar) {
    call_.operands[given_++] = {nullptr, kUnknownSize, element_of<T>(), Memory::Global};
    if constexpr (std::is_integral_v<T>) call_.integer = scalar;
    call_.real = static_cast<double>(printable(scalar));
    return *this;
  }

  template <class T>
  Instruction& with(const Number<T>& scalar) {
    return with(scalar.value);
  }

  template <class First, class Second, class... Rest>
  Instruction& with(const First& first, const Second& second, const Rest&... rest) {
    return with(first).with(second, rest...);
  }

  Instruction& by(Strides target, Strides first = {}, Strides second = {}) {
    call_.strides[0] = target;
    call_.strides[1] = first;
    call_.strides[2] = second;
    return *this;
  }

  Instruction& by(const UnaryRepeatParams& p) {
    return by({p.dstBlkStride, p.dstRepStride}, {p.srcBlkStride, p.srcRepStride});
  }

  Instruction& by(const BinaryRepeatParams& p) {
    return by({p.dstBlkStride, p.dstRepStride}, {p.src0BlkStride, p.src0RepStride},
              {p.src1BlkStride, p.src1RepStride});
  }

  template <class Mode>
  Instruction& in_mode(Mode mode, const Operand& selection = {}) {
    call_.mode = static_cast<int>(mode);
    call_.selection = selection;
    return *this;
  }

  const VectorCall& call() const { return call_; }
  void run(Site site) const { uncanny_aicore_vector(call_, site); }

 private:
  VectorCall call_;
  int given_ = 0;
};

}  // namespace machine

template <class T = half, MaskMode kMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
  machine::uncanny_aicore_set_mask(high, low);
}

template <class T = half, MaskMode kMode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
  const auto ones = [](int32_t count) {
    return count >= 64 ? FULL_MASK : (uint64_t{1} << (count > 0 ? count : 0)) - 1;
  };
  kMode == MaskMode::COUNTER ? SetVectorMask(0, length)
                             : SetVectorMask(ones(length - 64), ones(length));
}

struct AscendCUtils {
  static constexpr int32_t GetBitSize(int32_t bytes) { return bytes * ONE_BYTE_BIT_SIZE; }

  template <class T, class... Lanes>
  static void SetMask(Lanes... lanes) {
    SetVectorMask<T>(lanes...);
  }
};

inline void ResetMask() { SetVectorMask(FULL_MASK, FULL_MASK); }
inline void SetMaskCount() { machine::uncanny_aicore_count_by_mask(true); }
inline void SetMaskNorm() { machine::uncanny_aicore_count_by_mask(false); }

#define UNCANNY_INSTRUCTION(Name, What, lanes) \
  machine::Instruction(#Name, machine::Operation::What, lanes)

/// `Name(dst, a, b, ...)`, where `b` is of type `Second`.
#define UNCANNY_TWO_SOURCES(Name, What, Second, Params)                                         \
  template <class T, bool kSetsMask = true>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const Second& b, int32_t count, \
            Site site = Site()) {                                                               \
    UNCANNY_INSTRUCTION(Name, What, machine::counted(count)).with(dst, a, b).run(site);         \
  }                                                                                             \
  template <class T, bool kSetsMask = true>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const Second& b,                \
            machine::Mask mask, uint8_t repeats, const Params& params, Site site = Site()) {    \
    UNCANNY_INSTRUCTION(Name, What, mask.repeated(repeats, kSetsMask))                          \
        .with(dst, a, b)                                                                        \
        .by(params)                                                                             \
        .run(site);                                                                             \
  }

#define UNCANNY_BINARY(Name) UNCANNY_TWO_SOURCES(Name, Name, LocalTensor<T>, BinaryRepeatParams)
#define UNCANNY_WITH_SCALAR(Name, What) \
  UNCANNY_TWO_SOURCES(Name, What, machine::Scalar<T>, UnaryRepeatParams)

#define UNCANNY_COUNTED_UNARY(Name, What)                                              \
  template <class T, bool kOption = true, bool... kMore>                               \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count,       \
            Site site = Site()) {                                                      \
    UNCANNY_INSTRUCTION(Name, What, machine::counted(count)).with(dst, src).run(site); \
  }

#define UNCANNY_UNARY(Name)                                                           \
  UNCANNY_COUNTED_UNARY(Name, Name)                                                   \
  template <class T, bool kSetsMask = true>                                           \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, machine::Mask mask, \
            uint8_t repeats, const UnaryRepeatParams& params, Site site = Site()) {   \
    UNCANNY_INSTRUCTION(Name, Name, mask.repeated(repeats, kSetsMask))                \
        .with(dst, src)                                                               \
        .by(params)                                                                   \
        .run(site);                                                                   \
  }

/// A function of the maths library: it may be given room to work in, and may cover the whole
/// tensor.
#define UNCANNY_FUNCTION(Name, What)                                                           \
  UNCANNY_COUNTED_UNARY(Name, What)                                                            \
  template <class T, bool kOption = true>                                                      \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Site site = Site()) {        \
    Name(dst, src, src.GetSize(), site);                                                       \
  }                                                                                            \
  template <class T, bool kOption = true, bool... kMore>                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, \
            int32_t count = -1, Site site = Site()) {                                          \
    Name(dst, src, count < 0 ? src.GetSize() : count, site);                                   \
  }

#define UNCANNY_FUNCTION_OF_TWO(Name, What, Second)                                    \
  template <class T, bool kOption = true>                                              \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const Second& b,       \
            int32_t count = -1, Site site = Site()) {                                  \
    UNCANNY_INSTRUCTION(Name, What, machine::counted(count < 0 ? a.GetSize() : count)) \
        .with(dst, a, b)                                                               \
        .run(site);                                                                    \
  }

/// The place of the room to work in differs among the functions of two arguments.
#define UNCANNY_ROOM_LAST(Name, What, Second)                                      \
  UNCANNY_FUNCTION_OF_TWO(Name, What, Second)                                      \
  template <class T, bool kOption = true>                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const Second& b,   \
            const LocalTensor<uint8_t>&, int32_t count = -1, Site site = Site()) { \
    Name(dst, a, b, count, site);                                                  \
  }

#define UNCANNY_ROOM_BETWEEN(Name, What)                                                     \
  UNCANNY_FUNCTION_OF_TWO(Name, What, machine::Scalar<T>)                                    \
  template <class T, bool kOption = true>                                                    \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<uint8_t>&, \
            const machine::Scalar<T>& b, int32_t count = -1, Site site = Site()) {           \
    Name(dst, a, b, count, site);                                                            \
  }

// clang-format off
UNCANNY_BINARY(Add) UNCANNY_BINARY(Sub) UNCANNY_BINARY(Mul) UNCANNY_BINARY(Div)
UNCANNY_BINARY(Max) UNCANNY_BINARY(Min) UNCANNY_BINARY(And) UNCANNY_BINARY(Or)
UNCANNY_BINARY(AddRelu) UNCANNY_BINARY(SubRelu) UNCANNY_BINARY(MulAddDst) UNCANNY_BINARY(FusedMulAdd)
UNCANNY_BINARY(FusedMulAddRelu)

UNCANNY_WITH_SCALAR(Adds, Add) UNCANNY_WITH_SCALAR(Muls, Mul)
UNCANNY_WITH_SCALAR(Maxs, Max) UNCANNY_WITH_SCALAR(Mins, Min) UNCANNY_WITH_SCALAR(LeakyRelu, LeakyRelu)
UNCANNY_WITH_SCALAR(ShiftLeft, ShiftLeft) UNCANNY_WITH_SCALAR(ShiftRight, ShiftRight)

UNCANNY_UNARY(Not) UNCANNY_UNARY(Abs) UNCANNY_UNARY(Relu) UNCANNY_UNARY(Exp) UNCANNY_UNARY(Ln)
UNCANNY_UNARY(Sqrt) UNCANNY_UNARY(Rsqrt) UNCANNY_UNARY(Reciprocal)

UNCANNY_FUNCTION(Sin, Sin) UNCANNY_FUNCTION(Cos, Cos) UNCANNY_FUNCTION(Tan, Tan)
UNCANNY_FUNCTION(Asin, Asin) UNCANNY_FUNCTION(Acos, Acos) UNCANNY_FUNCTION(Atan, Atan)
UNCANNY_FUNCTION(Sinh, Sinh) UNCANNY_FUNCTION(Cosh, Cosh) UNCANNY_FUNCTION(Tanh, Tanh)
UNCANNY_FUNCTION(Log, Ln) UNCANNY_FUNCTION(Log2, Log2) UNCANNY_FUNCTION(Log10, Log10)
UNCANNY_FUNCTION(Erf, Erf) UNCANNY_FUNCTION(Sigmoid, Sigmoid) UNCANNY_FUNCTION(Silu, Silu)
UNCANNY_FUNCTION(Gelu, Gelu) UNCANNY_FUNCTION(Sign, Sign) UNCANNY_FUNCTION(Frac, Frac)
UNCANNY_FUNCTION(Floor, Floor) UNCANNY_FUNCTION(Ceil, Ceil) UNCANNY_FUNCTION(Round, Round)
UNCANNY_FUNCTION(Trunc, Trunc) UNCANNY_FUNCTION(Erfc, Erfc) UNCANNY_FUNCTION(Lgamma, Lgamma)
UNCANNY_FUNCTION(Asinh, Asinh) UNCANNY_FUNCTION(Acosh, Acosh) UNCANNY_FUNCTION(Atanh, Atanh)

UNCANNY_ROOM_LAST(Power, Power, LocalTensor<T>) UNCANNY_ROOM_LAST(Power, Power, machine::Scalar<T>)
UNCANNY_ROOM_LAST(Fmod, Fmod, LocalTensor<T>) UNCANNY_ROOM_LAST(Xor, Xor, LocalTensor<T>)
UNCANNY_ROOM_BETWEEN(ClampMin, Max) UNCANNY_ROOM_BETWEEN(ClampMax, Min)

/// src * sigmoid(beta * src).
template <class T, bool kReuse = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
           const machine::Scalar<T>& beta, Site site = Site()) {
  UNCANNY_INSTRUCTION(Swish, Swish, machine::counted(count)).with(dst, src, beta).run(site);
}
// clang-format on

template <class T, bool kPrecise = false, bool kFast = false>
void FasterGelu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
                Site site = Site()) {
  UNCANNY_INSTRUCTION(FasterGelu, Swish, machine::counted(count)).with(dst, src, 1.702F).run(site);
}

template <class T, bool kPrecise = false, bool kFast = false>
void FasterGelu(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                const LocalTensor<uint8_t>& /*room*/, uint32_t count, Site site = Site()) {
  FasterGelu(dst, src, count, site);
}

inline void SetDeqScale(half scale) { machine::uncanny_aicore_core().dequantising_scale = scale; }

template <class T, bool kSetsMask = true>
void Duplicate(const LocalTensor<T>& dst, const machine::Scalar<T>& value, int32_t count,
               Site site = Site()) {
  UNCANNY_INSTRUCTION(Duplicate, Copy, machine::counted(count)).with(dst, value).run(site);
}

template <class T, bool kSetsMask = true>
void Duplicate(const LocalTensor<T>& dst, const machine::Scalar<T>& value, machine::Mask mask,
               uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride, Site site = Site()) {
  UNCANNY_INSTRUCTION(Duplicate, Copy, mask.repeated(repeats, kSetsMask))
      .with(dst, value)
      .by({block_stride, repeat_stride}, {})
      .run(site);
}

template <class T, bool kSetsMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, machine::Mask mask, uint8_t repeats,
          const CopyRepeatParams& p, Site site = Site()) {
  UNCANNY_INSTRUCTION(Copy, Copy, mask.repeated(repeats, kSetsMask))
      .with(dst, src)
      .by({p.dstStride, p.dstRepeatSize}, {p.srcStride, p.srcRepeatSize})
      .run(site);
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const machine::Scalar<T>& first, uint32_t count,
                    Site site = Site()) {
  UNCANNY_INSTRUCTION(CreateVecIndex, Index, machine::counted(count)).with(dst, first).run(site);
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const machine::Scalar<T>& first, machine::Mask mask,
                    uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride,
                    Site site = Site()) {
  UNCANNY_INSTRUCTION(CreateVecIndex, Index, mask.repeated(repeats))
      .with(dst, first)
      .by({block_stride, repeat_stride}, {})
      .run(site);
}

template <class T>
void ArithProgression(const LocalTensor<T>& dst, machine::Scalar<T> first, machine::Scalar<T> step,
                      int32_t count, Site site = Site()) {
  CreateVecIndex(dst, 0, count, site);
  Muls(dst, dst, step, count, site);
  Adds(dst, dst, first, count, site);
}

template <class To, class From, bool kSetsMask = true>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count,
          Site site = Site()) {
  UNCANNY_INSTRUCTION(Cast, Cast, machine::counted(count)).with(dst, src).in_mode(mode).run(site);
}

template <class To, class From, bool kSetsMask = true>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode,
          machine::Mask mask, uint8_t repeats, const UnaryRepeatParams& params,
          Site site = Site()) {
  UNCANNY_INSTRUCTION(Cast, Cast, mask.repeated(repeats, kSetsMask))
      .with(dst, src)
      .in_mode(mode)
      .by(params)
      .run(site);
}

/// A bit for each lane, least significant first. The mask has no effect, as on a card.
#define UNCANNY_COMPARISON(Name, Second, Params)                                                  \
  template <class T, class Bits, bool kSetsMask = true>                                           \
  void Name(const LocalTensor<Bits>& dst, const LocalTensor<T>& a, const Second& b, CMPMODE mode, \
            uint32_t count, Site site = Site()) {                                                 \
    UNCANNY_INSTRUCTION(Name, Compare, machine::counted(count))                                   \
        .with(dst, a, b)                                                                          \
        .in_mode(mode)                                                                            \
        .run(site);                                                                               \
  }                                                                                               \
  template <class T, class Bits, bool kSetsMask = true>                                           \
  void Name(const LocalTensor<Bits>& dst, const LocalTensor<T>& a, const Second& b, CMPMODE mode, \
            machine::Mask mask, uint8_t repeats, const Params& params, Site site = Site()) {      \
    UNCANNY_INSTRUCTION(Name, Compare, mask.repeated(repeats, kSetsMask))                         \
        .with(dst, a, b)                                                                          \
        .in_mode(mode)                                                                            \
        .by(params)                                                                               \
        .run(site);                                                                               \
  }

UNCANNY_COMPARISON(Compare, LocalTensor<T>, BinaryRepeatParams)
UNCANNY_COMPARISON(CompareScalar, machine::Scalar<T>, UnaryRepeatParams)
UNCANNY_COMPARISON(Compares, machine::Scalar<T>, UnaryRepeatParams)

/// `a` where the bit is set, else `b`.
#define UNCANNY_SELECTION(Second)                                                                \
  template <class T, class Bits, bool kSetsMask = true>                                          \
  void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a, \
              const Second& b, SELMODE mode, uint32_t count, Site site = Site()) {               \
    UNCANNY_INSTRUCTION(Select, Select, machine::counted(count))                                 \
        .with(dst, a, b)                                                                         \
        .in_mode(mode, bits.operand())                                                           \
        .run(site);                                                                              \
  }                                                                                              \
  template <class T, class Bits, bool kSetsMask = true>                                          \
  void Select(const LocalTensor<T>& dst, const LocalTensor<Bits>& bits, const LocalTensor<T>& a, \
              const Second& b, SELMODE mode, machine::Mask mask, uint8_t repeats,                \
              const BinaryRepeatParams& params, Site site = Site()) {                            \
    UNCANNY_INSTRUCTION(Select, Select, mask.repeated(repeats, kSetsMask))                       \
        .with(dst, a, b)                                                                         \
        .in_mode(mode, bits.operand())                                                           \
        .by(params)                                                                              \
        .run(site);                                                                              \
  }

UNCANNY_SELECTION(LocalTensor<T>)
UNCANNY_SELECTION(machine::Scalar<T>)

namespace machine {

/// Tests that were written on a card expect a product of halves to be rounded before it is added.
template <class T>
constexpr Operation kAxpy =
    std::is_same_v<T, half> ? Operation::HalfMulAddDst : Operation::MulAddDst;

}  // namespace machine

/// dst += src * factor.
template <class T, class Source, bool kSetsMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<Source>& src,
          const machine::Scalar<Source>& factor, int32_t count, Site site = Site()) {
  machine::Instruction("Axpy", machine::kAxpy<T>, machine::counted(count))
      .with(dst, src, factor)
      .run(site);
}

template <class T, class Source, bool kSetsMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<Source>& src,
          const machine::Scalar<Source>& factor, machine::Mask mask, uint8_t repeats,
          const UnaryRepeatParams& params, Site site = Site()) {
  machine::Instruction("Axpy", machine::kAxpy<T>, mask.repeated(repeats, kSetsMask))
      .with(dst, src, factor)
      .by(params)
      .run(site);
}

/// Offsets and the base are in bytes.
template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count,
            Site site = Site()) {
  UNCANNY_INSTRUCTION(Gather, Gather, machine::counted(count))
      .with(dst, offsets, base)
      .in_mode(0, src.operand())
      .run(site);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, machine::Mask mask,
            uint8_t repeats, uint16_t repeat_stride, Site site = Site()) {
  constexpr uint32_t kOffsetBlocks = DEFAULT_BLK_NUM * sizeof(uint32_t) / sizeof(T);
  UNCANNY_INSTRUCTION(Gather, Gather, mask.repeated(repeats))
      .with(dst, offsets, base)
      .in_mode(0, src.operand())
      .by({1, repeat_stride}, {1, kOffsetBlocks})
      .run(site);
}

}  // namespace AscendC
