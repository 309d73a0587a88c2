// The Ascend 950's DataCopyPad, which can leave out the padding between rows in local memory.
#pragma once

#include "copies.h"

namespace AscendC {

enum class PaddingMode : uint8_t { Normal, Compact };

template <class T, PaddingMode kMode>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params,
                 const DataCopyPadExtParams<machine::Exactly<T>>& pad, Site site = Site()) {
  if (kMode == PaddingMode::Normal) return DataCopyPad(dst, src, params, pad, site);
  if (params.dstStride != 0 || pad.leftPadding != 0 || pad.rightPadding != 0)
    uncanny_aicore_fault("Uncanny's compact DataCopyPad lacks local gaps and padding", nullptr,
                         site);
  uncanny_aicore_copy({dst.operand(), src.operand(), params.blockCount, params.blockLen,
                       params.blockLen, uint64_t{params.blockLen} + params.srcStride},
                      site);
}

template <class T, PaddingMode kMode>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, Site site = Site()) {
  if (kMode == PaddingMode::Normal) return DataCopyPad(dst, src, params, site);
  if (params.srcStride != 0)
    uncanny_aicore_fault("Uncanny's compact DataCopyPad lacks local gaps", nullptr, site);
  uncanny_aicore_copy({dst.operand(), src.operand(), params.blockCount, params.blockLen,
                       uint64_t{params.blockLen} + params.dstStride, params.blockLen},
                      site);
}

}  // namespace AscendC
