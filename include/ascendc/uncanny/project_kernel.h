// Comes before the kernel of an operator project: its tiling key, its types' names, and its entry.
#pragma once

#include <set>
#include <utility>

#include "../../register/uncanny/host_interface.h"
#include "../kernel_tiling/kernel_tiling.h"
#include "machine.h"

// The values of ORIG_DTYPE_X and FORMAT_X. They are macros, since kernels compare them in #if.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_INT4 29
#define DT_UINT1 30
#define DT_COMPLEX32 33
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_HWCN 16
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33

namespace uncanny_host {

/// Those that the kernel tests for. A card has a binary for each, and can launch no other.
inline std::set<uint64_t>& tiling_keys() {
  static std::set<uint64_t> keys;
  return keys;
}

template <uint64_t kKey>
inline const bool kKeyIsListed = tiling_keys().insert(kKey).second;

template <uint64_t kKey>
bool tiling_key_is() {
  static_cast<void>(kKeyIsListed<kKey>);
  return AscendC::machine::uncanny_aicore_core().tiling_key == kKey;
}

/// Copies at most `room` keys, and gives the number that there are.
inline size_t list_tiling_keys(uint64_t* keys, size_t room) {
  for (const uint64_t key : tiling_keys()) {
    if (room == 0) break;
    *keys++ = key;
    --room;
  }
  return tiling_keys().size();
}

/// Returns an aclError.
template <class... Parameters, size_t... kPositions>
int run_kernel(void (*kernel)(Parameters...), const KernelRun& run,
               std::index_sequence<kPositions...> /*positions*/) {
  constexpr bool kFits = sizeof...(Parameters) == sizeof...(kPositions);
  static_assert(kFits,
                "a kernel takes a GM_ADDR for each input and each output of its definition, then "
                "one for the workspace and one for the tiling data");
  uncanny_aicore_run_next_here(&run);
  if constexpr (kFits) kernel(static_cast<Parameters>(run.addresses[kPositions])...);
  return AscendC::machine::uncanny_aicore_launch_status();
}

}  // namespace uncanny_host

// One binary serves every key, unless the build gives the key because the kernel needs a constant.
#ifndef TILING_KEY_VAR
#define TILING_KEY_VAR (::AscendC::machine::uncanny_aicore_core().tiling_key)
#define TILING_KEY_IS(key) (::uncanny_host::tiling_key_is<(key)>())
#endif

#ifdef UNCANNY_WITHOUT_ASSERT
#include "../kernel_operator.h"
#undef ASSERT
#define ASSERT(...)
#endif

/// Follows the kernel's source, and exports it.
#define UNCANNY_PROJECT_KERNEL(kernel, parameter_count)                                         \
  UNCANNY_HOST_EXPORT int uncanny_run_kernel_1(const uncanny_host::KernelRun* run) {            \
    return uncanny_host::run_kernel(kernel, *run, std::make_index_sequence<parameter_count>()); \
  }                                                                                             \
  UNCANNY_HOST_EXPORT size_t uncanny_list_tiling_keys_1(uint64_t* keys, size_t room) {          \
    return uncanny_host::list_tiling_keys(keys, room);                                          \
  }
