// The library's padding of rows to whole blocks, and its removal.
#pragma once

#include "rows.h"

namespace AscendC {

struct PadParams {
  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

/// Puts padding round the values of each row. Rows that are whole blocks already keep their width,
/// and the padding replaces what follows their values.
template <class T>
void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params,
         const PadTiling& tiling, Site site = Site()) {
  const uint32_t values = tiling.srcOriWidth;
  const uint32_t width = params.leftPad + values + params.rightPad;
  if (values > tiling.srcWidth || width != machine::padded<T>(width)) {
    machine::uncanny_aicore_fault("Pad must make rows that are whole blocks of 32 bytes",
                                  "check leftPad, rightPad and the tiling's two widths", site);
  }
  if (tiling.srcWidth == machine::padded<T>(tiling.srcWidth) && params.leftPad != 0)
    machine::uncanny_aicore_fault("Pad takes no leftPad for rows of whole blocks", nullptr, site);
  const machine::Rows<T> from("Pad", src, tiling.srcHeight, values, tiling.srcWidth, false, site);
  const machine::Rows<T> to("Pad", dst, tiling.srcHeight, width, width, true, site);
  for (uint32_t row = tiling.srcHeight; row-- > 0;) {
    __builtin_memmove(to[row] + params.leftPad, from[row], values * sizeof(T));
    for (uint32_t i = 0; i < width; ++i) {
      if (i < params.leftPad || i >= params.leftPad + values)
        to[row][i] = static_cast<T>(params.padValue);
    }
  }
}

template <class T>
void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params,
         const LocalTensor<uint8_t>& /*room*/, const PadTiling& tiling, Site site = Site()) {
  Pad(dst, src, params, tiling, site);
}

struct UnPadParams {
  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
};

/// Drops the padding at the right of each row.
template <class T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params,
           const UnPadTiling& tiling, Site site = Site()) {
  if (params.leftPad != 0 || params.rightPad > tiling.srcWidth) {
    machine::uncanny_aicore_fault("UnPad takes a leftPad of 0, and a rightPad within the row",
                                  nullptr, site);
  }
  const uint32_t width = tiling.srcWidth - params.rightPad;
  const machine::Rows<T> from("UnPad", src, tiling.srcHeight, width, tiling.srcWidth, false, site);
  const machine::Rows<T> to("UnPad", dst, tiling.srcHeight, width, width, true, site);
  for (uint32_t row = 0; row < tiling.srcHeight; ++row)
    __builtin_memmove(to[row], from[row], width * sizeof(T));
}

template <class T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params,
           const LocalTensor<uint8_t>& /*room*/, const UnPadTiling& tiling, Site site = Site()) {
  UnPad(dst, src, params, tiling, site);
}

}  // namespace AscendC
