// Measures what this machine can do on THREADS threads. Prints FLOP/s, then bytes/s.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
enum { kLanes = 16, kChains = 16 };
#elif defined(__AVX__)
enum { kLanes = 8, kChains = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kChains = 24 };
#else
enum { kLanes = 4, kChains = 12 };
#endif
// A few seconds in all, since a virtual machine's cores can be slow for a second at a time.
enum { kRounds = 60, kSteps = 10000000, kElements = 1 << 25 };

typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

static volatile float opaque = 0.5f;  // Keeps the compiler from folding the work away.

// Enough independent chains of multiply-adds to fill the pipelines, all in registers.
static void multiply_and_add(void) {
  const Vector factor = (Vector){0} + opaque;
  Vector chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = factor + (float)i;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
  }
  Vector sum = {0};
  for (int i = 0; i < kChains; ++i) sum += chains[i];
  float total = 0;
  for (int lane = 0; lane < kLanes; ++lane) total += sum[lane];
  if (total < 0) opaque = total;
}

static double arithmetic_rate(void) {
  const double start = omp_get_wtime();
#pragma omp parallel
  multiply_and_add();
  return 2.0 * kLanes * kChains * kSteps * omp_get_max_threads() / (omp_get_wtime() - start);
}

// A triad in place: three arrays read and one of them written. With a separate result, the
// processor would read each line before it overwrote it, and that traffic would go uncounted.
static double memory_rate(float* a, const float* b, const float* c) {
  const float factor = opaque;
  const double start = omp_get_wtime();
#pragma omp parallel for simd
  for (int i = 0; i < kElements; ++i) a[i] = b[i] + factor * (a[i] - c[i]);
  const double seconds = omp_get_wtime() - start;
  opaque = a[kElements / 2] - 0.5f;
  return 4.0 * sizeof(float) * kElements / seconds;
}

int main(int argc, char** argv) {
  // In huge pages, as device memory is.
  const size_t size = 3 * sizeof(float) * kElements;
  float* data = aligned_alloc(2 << 20, size);
  if (argc != 2 || data == NULL) return 1;
  madvise(data, size, MADV_HUGEPAGE);
  omp_set_num_threads(atoi(argv[1]));
  for (int i = 0; i < 3 * kElements; ++i) data[i] = 1;
  double flops = 0;
  double bytes = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double arithmetic = arithmetic_rate();
    const double memory = memory_rate(data, data + kElements, data + 2 * kElements);
    if (arithmetic > flops) flops = arithmetic;
    if (memory > bytes) bytes = memory;
  }
  printf("%g %g\n", flops, bytes);
  free(data);
  return 0;
}
