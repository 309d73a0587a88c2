#include "kernels/simd/instruction_sets.h"

#include <hwy/detect_targets.h>
#include <sys/auxv.h>

namespace uncanny::kernels {

int64_t usable_instruction_sets() {
  int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86_64
  // These also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v3") && __builtin_cpu_supports("aes") &&
      __builtin_cpu_supports("pclmul")) {
    targets |= __builtin_cpu_supports("x86-64-v4") ? HWY_AVX2 | HWY_AVX3 : HWY_AVX2;
  }
  if ((targets & HWY_AVX3) != 0 && __builtin_cpu_supports("avx512vnni") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
      __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("gfni")) {
    targets |= HWY_AVX3_DL;
    // Intel's dot product of bfloat16 takes more cycles than two multiply-adds of floats.
    if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd")) targets |= HWY_AVX3_ZEN4;
  }
#elif HWY_ARCH_ARM_A64
  if (getauxval(AT_HWCAP) & HWCAP_AES) targets |= HWY_NEON;
  // The headers of glibc 2.28 lack the names of the second word's bits for I8MM and BF16.
  constexpr uint64_t kFirstWord = HWCAP_AES | HWCAP_ASIMDHP | HWCAP_ASIMDDP;
  constexpr uint64_t kSecondWord = 1 << 13 | 1 << 14;
  if ((~getauxval(AT_HWCAP) & kFirstWord) == 0 && (~getauxval(AT_HWCAP2) & kSecondWord) == 0) {
    targets |= HWY_NEON_BF16;
  }
#endif
  return targets;
}

}  // namespace uncanny::kernels
