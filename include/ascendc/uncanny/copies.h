// Moving data between global and on-chip memory.
#pragma once

#include "tensors.h"

namespace AscendC {

/// Lengths and gaps are in blocks of 32 bytes, except in DataCopyPad, where the length and a gap in
/// global memory are in bytes.
struct DataCopyParams {
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  uint16_t srcStride = 0;
  uint16_t dstStride = 0;

  DataCopyParams() = default;
  DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t target_gap)
      : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}
};

struct DataCopyExtParams {
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;

  DataCopyExtParams() = default;
  DataCopyExtParams(uint16_t count, uint32_t length, uint32_t source_gap, uint32_t target_gap,
                    uint32_t reserved)
      : blockCount(count),
        blockLen(length),
        srcStride(source_gap),
        dstStride(target_gap),
        rsv(reserved) {}
};

struct DataCopyPadParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  uint64_t paddingValue = 0;

  DataCopyPadParams() = default;
  DataCopyPadParams(bool is_pad, uint8_t left_padding, uint8_t right_padding,
                    uint64_t padding_value)
      : isPad(is_pad),
        leftPadding(left_padding),
        rightPadding(right_padding),
        paddingValue(padding_value) {}
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue{};

  DataCopyPadExtParams() = default;
  DataCopyPadExtParams(bool is_pad, uint8_t left_padding, uint8_t right_padding,
                       T padding_value = {})
      : isPad(is_pad),
        leftPadding(left_padding),
        rightPadding(right_padding),
        paddingValue(padding_value) {}
};

template <class T>
void DataCopy(const machine::View<T>& dst, const machine::View<T>& src, uint32_t count,
              Site site = Site()) {
  uint64_t bytes = machine::bytes_of<T>(count);
  // A card moves half a block of these too.
  if (std::is_same_v<T, int4b_t>) bytes = AlignUp(bytes, ONE_BLK_SIZE);
  machine::CopyCall call{dst.operand(), src.operand(), 1, bytes - bytes % ONE_BLK_SIZE, 0, 0};
  call.dropped_bytes = bytes % ONE_BLK_SIZE;
  uncanny_aicore_copy(call, site);
}

template <class T>
void DataCopy(const machine::View<T>& dst, const machine::View<T>& src,
              const DataCopyParams& params, Site site = Site()) {
  const uint64_t length = params.blockLen;
  uncanny_aicore_copy(
      {dst.operand(), src.operand(), params.blockCount, length * ONE_BLK_SIZE,
       (length + params.dstStride) * ONE_BLK_SIZE, (length + params.srcStride) * ONE_BLK_SIZE},
      site);
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params,
                 const DataCopyPadExtParams<machine::Exactly<T>>& pad, Site site = Site()) {
  const auto left = static_cast<uint32_t>(pad.leftPadding * sizeof(T));
  const uint64_t row = AlignUp(left + params.blockLen + pad.rightPadding * sizeof(T), ONE_BLK_SIZE);
  machine::CopyCall call{dst.operand(),
                         src.operand(),
                         params.blockCount,
                         params.blockLen,
                         row + uint64_t{params.dstStride} * ONE_BLK_SIZE,
                         uint64_t{params.blockLen} + params.srcStride,
                         left,
                         static_cast<uint32_t>(row - left - params.blockLen)};
  if (pad.leftPadding + pad.rightPadding == 0)
    return uncanny_aicore_copy_repeating_first(call, site);
  // Unless a value is asked for, the padding is not to be relied on.
  call.padding = 0x7b7b7b7b7b7b7b7b;
  if (pad.isPad) __builtin_memcpy(&call.padding, &pad.paddingValue, sizeof(T));
  uncanny_aicore_copy(call, site);
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad, Site site = Site()) {
  DataCopyPadExtParams<T> typed{pad.isPad, pad.leftPadding, pad.rightPadding};
  __builtin_memcpy(&typed.paddingValue, &pad.paddingValue, sizeof(T));
  DataCopyPad(
      dst, src,
      DataCopyExtParams(params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0),
      typed, site);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, Site site = Site()) {
  uncanny_aicore_copy(
      {dst.operand(), src.operand(), params.blockCount, params.blockLen,
       uint64_t{params.blockLen} + params.dstStride,
       AlignUp(params.blockLen, ONE_BLK_SIZE) + uint64_t{params.srcStride} * ONE_BLK_SIZE},
      site);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, Site site = Site()) {
  DataCopyPad(
      dst, src,
      DataCopyExtParams(params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0),
      site);
}

template <class T>
void SetAtomicAdd() {
  uncanny_aicore_set_atomic(machine::Atomic::Add, machine::element_of<T>());
}

template <class T>
void SetAtomicMax() {
  uncanny_aicore_set_atomic(machine::Atomic::Max, machine::element_of<T>());
}

template <class T>
void SetAtomicMin() {
  uncanny_aicore_set_atomic(machine::Atomic::Min, machine::element_of<T>());
}

inline void SetAtomicNone() {
  uncanny_aicore_set_atomic(machine::Atomic::None, machine::Element::Float32);
}

template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint64_t count, machine::Exactly<T> value = {},
                Site site = Site()) {
  uncanny_aicore_touch("InitOutput", dst.operand(), count * sizeof(T), true, site);
  for (uint64_t i = 0; i < count; ++i) dst.GetPhyAddr()[i] = value;
}

template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, machine::Exactly<T> value,
                      Site site = Site()) {
  InitOutput(dst, count, value, site);
}

}  // namespace AscendC
