// The library's loops that translated kernels call, by their positions.
#pragma once

#include <array>
#include <string_view>

#include "kernels/elementwise/transcendental.h"

namespace uncanny::triton {

/// By their names in the C library.
inline constexpr auto kTunedMaps = std::to_array<std::string_view>(
    {"exp", "log", "tanh", "erf", "sin", "cos", "atan", "expm1", "log1p"});

inline std::array<kernels::BlockKernel, kTunedMaps.size()> tuned_maps() {
  const kernels::FloatKernels& common = kernels::float_kernels();
  const kernels::TranscendentalKernels& rare = kernels::transcendental_kernels();
  return {common.exp, common.log, common.tanh, common.erf, rare.sin,
          rare.cos,   rare.atan,  rare.expm1,  rare.log1p};
}

enum class Fold : uint8_t { Sum, Maximum, Minimum };

inline std::array<kernels::FoldKernel, 3> tuned_folds() {
  const kernels::FloatKernels& common = kernels::float_kernels();
  return {common.fold_sum, common.fold_maximum, common.fold_minimum};
}

}  // namespace uncanny::triton
