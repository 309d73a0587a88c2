// Taking the cube's sums out of L0C.
#pragma once

#include "cube.h"

enum QuantMode_t : uint8_t { NoQuant, F322F16, F322BF16, DEQF16 };
enum pad_t { PAD_NONE };

namespace AscendC {

struct FixpipeParamsV220 {
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint16_t srcStride = 0;  ///< In rows of 16 elements.
  uint32_t dstStride = 0;  ///< In elements, or for strips in blocks.
  bool reluEn = false;
  QuantMode_t quantPre = QuantMode_t::NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;  ///< In KiB.
  uint16_t dstNdStride = 0;
  uint8_t unitFlag = 0;

  FixpipeParamsV220() = default;
  FixpipeParamsV220(uint16_t n_size, uint16_t m_size, uint16_t src_stride, uint32_t dst_stride,
                    bool relu_en = false, QuantMode_t quant_pre = QuantMode_t::NoQuant,
                    uint64_t deq_scalar = 0, uint16_t nd_num = 1, uint16_t src_nd_stride = 0,
                    uint16_t dst_nd_stride = 0, uint8_t unit_flag = 0)
      : nSize(n_size),
        mSize(m_size),
        srcStride(src_stride),
        dstStride(dst_stride),
        reluEn(relu_en),
        quantPre(quant_pre),
        deqScalar(deq_scalar),
        ndNum(nd_num),
        srcNdStride(src_nd_stride),
        dstNdStride(dst_nd_stride),
        unitFlag(unit_flag) {}
};

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR };

struct FixpipeConfig {
  CO2Layout format;
};

inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

/// Writes sums out as row-major matrices, or in strips as they are.
template <class T, class Sum, const FixpipeConfig& kConfig = CFG_ROW_MAJOR>
void Fixpipe(const machine::View<T>& dst, const LocalTensor<Sum>& src, const FixpipeParamsV220& p,
             Site site = Site()) {
  machine::follow_by_unit_flag(p.unitFlag, machine::Pipe::Cube, machine::Pipe::Fix);
  for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
    const machine::Operand from = src[matrix * p.srcNdStride * 1024 / sizeof(Sum)].operand();
    const machine::Operand to = LocalTensor<T>(dst.operand())[matrix * p.dstNdStride].operand();
    machine::move("Fixpipe", machine::Pipe::Fix, p.mSize, p.nSize,
                  kConfig.format == CO2Layout::ROW_MAJOR
                      ? machine::plain(to, p.dstStride)
                      : machine::in_strips(to, BLOCK_CUBE, p.dstStride * machine::kFractalWidth<T>,
                                           BLOCK_CUBE),
                  machine::in_strips(from, BLOCK_CUBE, p.srcStride * BLOCK_CUBE, BLOCK_CUBE),
                  p.reluEn, site, p.quantPre == DEQF16 ? p.deqScalar : machine::kUnscaled);
  }
}

struct Nz2NdParams {
  bool nz2ndEn = false;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint16_t dstNdStride = 0;
  uint16_t originalNSize = 0;
};

struct QuantParams {
  QuantMode_t preQuantMode;
  uint64_t deqScalar;

  QuantParams(QuantMode_t mode = QuantMode_t::NoQuant, uint64_t scale = 0)
      : preQuantMode(mode), deqScalar(scale) {}
};

/// The older form, which describes the sums as bursts: strips of 16 columns, `burstLen` blocks
/// long.
template <class Sum = int32_t>
struct FixpipeParams {
  uint16_t cburstNum = 0;
  uint16_t burstLen = 0;
  uint16_t srcStride = 0;  ///< The gap between strips, in fractals.
  uint32_t dstStride = 0;  ///< A row's length in elements, or the gap between strips in blocks.
  QuantParams quantParams;
  bool reluEn = false;
  Nz2NdParams nz2ndParams;
  uint8_t unitFlag = 0;

  FixpipeParams() = default;
  FixpipeParams(uint16_t bursts, uint16_t length, uint16_t source_gap, uint32_t target_stride)
      : cburstNum(bursts), burstLen(length), srcStride(source_gap), dstStride(target_stride) {}
};

template <class T, class Sum>
void Fixpipe(const machine::View<T>& dst, const LocalTensor<Sum>& src, const FixpipeParams<Sum>& p,
             Site site = Site()) {
  const uint16_t rows = p.burstLen * ONE_BLK_SIZE / (BLOCK_CUBE * sizeof(Sum));
  FixpipeParamsV220 newer(p.cburstNum * BLOCK_CUBE, rows,
                          AlignUp(rows, BLOCK_CUBE) + p.srcStride * BLOCK_CUBE, p.dstStride,
                          p.reluEn, p.quantParams.preQuantMode, p.quantParams.deqScalar);
  newer.unitFlag = p.unitFlag;
  const Nz2NdParams& matrices = p.nz2ndParams;
  if (!matrices.nz2ndEn) {
    newer.dstStride += p.burstLen * sizeof(T) / sizeof(Sum);
    return Fixpipe<T, Sum, CFG_NZ>(dst, src, newer, site);
  }
  if (matrices.originalNSize > 0) newer.nSize = matrices.originalNSize;
  newer.ndNum = matrices.ndNum;
  newer.srcNdStride = matrices.srcNdStride;
  newer.dstNdStride = matrices.dstNdStride;
  Fixpipe(dst, src, newer, site);
}

/// These two set what copy_matrix_cc_to_gm does. Fixpipe has parameters for them.
inline void SetFixpipeNz2ndFlag(uint16_t count, uint16_t source_stride, uint16_t target_stride) {
  uint16_t* matrices = machine::uncanny_aicore_registers().matrices;
  matrices[0] = count;
  matrices[1] = source_stride;
  matrices[2] = target_stride;
}

inline void SetFixpipePreQuantFlag(uint64_t scale) {
  machine::uncanny_aicore_registers().scale = scale;
}

enum class BlockMode : uint8_t { BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR };

enum class DeqScale : uint8_t { DEQ_NONE };

/// Scaling and padding are absent, so their fields can only say that there is none.
struct DataCopyEnhancedParams {
  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
  DeqScale deqScale = DeqScale::DEQ_NONE;
  uint64_t deqValue = 0;
  uint8_t sidStoreMode = 0;
  bool isRelu = false;
  pad_t padMode = PAD_NONE;
  uint64_t padValue = 0;
};

/// From CO1 to CO2, on chips whose vector unit shares a core with the cube. Lengths count fractals,
/// of which BLOCK_MODE_VECTOR takes the first row alone.
template <class T, class Sum>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<Sum>& src, const DataCopyParams& p,
              const DataCopyEnhancedParams& enhanced, Site site = Site()) {
  constexpr int64_t kFractal = BLOCK_CUBE * BLOCK_CUBE;
  if (enhanced.blockMode == BlockMode::BLOCK_MODE_VECTOR && p.blockCount == 1) {
    return machine::move("DataCopy", machine::Pipe::Vector, p.blockLen, BLOCK_CUBE,
                         machine::plain(dst.operand(), BLOCK_CUBE),
                         machine::plain(src.operand(), kFractal), enhanced.isRelu, site);
  }
  if (enhanced.blockMode != BlockMode::BLOCK_MODE_MATRIX) {
    machine::uncanny_aicore_fault(
        "this DataCopy needs BLOCK_MODE_MATRIX, or BLOCK_MODE_VECTOR and a blockCount of 1",
        nullptr, site);
  }
  const int64_t length = p.blockLen * kFractal;
  machine::move("DataCopy", machine::Pipe::Vector, p.blockCount, length,
                machine::plain(dst.operand(), length + p.dstStride * machine::kFractalWidth<T>),
                machine::plain(src.operand(), length + p.srcStride * kFractal), enhanced.isRelu,
                site);
}

}  // namespace AscendC
