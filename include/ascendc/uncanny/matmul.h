// The Matmul class: one core's share of a matrix product, whole or a tile at a time.
#pragma once

#include "../kernel_tiling/kernel_tiling.h"
#include "batches.h"
#include "cube.h"
#include "pipes.h"

enum class CubeFormat : uint8_t { UNCANNY_CUBE_FORMATS };

/// A card's scheduling options, which change no result.
struct MatmulConfig {
  template <class... Options, class = std::enable_if_t<(std::is_scalar_v<Options> && ...)>>
  constexpr MatmulConfig(Options... /*options*/) {}
};

enum class BatchMode : uint8_t {
  BATCH_LESS_THAN_L1 = 1,
  BATCH_LARGE_THAN_L1,
  SINGLE_LARGE_THAN_L1
};

template <class... Options>
constexpr MatmulConfig GetNormalConfig(Options... /*options*/) {
  return {};
}

template <class... Options>
constexpr MatmulConfig GetMDLConfig(Options... /*options*/) {
  return {};
}

template <class... Options>
constexpr MatmulConfig GetIBShareNormConfig(Options... /*options*/) {
  return {};
}

inline constexpr MatmulConfig CFG_NORM;
inline constexpr MatmulConfig CFG_MDL;
inline constexpr MatmulConfig CFG_IBSHARE_NORM;

namespace AscendC {

template <TPosition kPosition, CubeFormat kFormat, class Element, bool kMayTranspose = false,
          LayoutMode kLayout = LayoutMode::NONE, bool kShared = false>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = kPosition;
  static constexpr CubeFormat format = kFormat;
  static constexpr bool isTrans = kMayTranspose;
  static constexpr LayoutMode layout = kLayout;
};

/// Fills `tile`, in L1 and in strips, with the part of a matrix that is `row` tiles down and
/// `column` across. The last two are what SetUserDefInfo and SetSelfDefineData were given.
using TileCopier = void (*)(const LocalTensor<int8_t>& tile, const void* matrix, int row,
                            int column, int height, int width, uint64_t info, uint64_t data);

template <auto kCopyOut = nullptr, auto kCopyA = nullptr, TileCopier kCopyB = nullptr>
struct MatmulCallBackFunc {
  static_assert(kCopyOut == nullptr && kCopyA == nullptr, "Uncanny's Matmul calls back only for B");
  static constexpr TileCopier kCopier = kCopyB;
};

template <class A, class B, class C, class Bias = C, const MatmulConfig& kConfig = CFG_NORM,
          class CallBacks = MatmulCallBackFunc<>>
class Matmul {
  using Result = typename C::T;

 public:
  void Init(const TCubeTiling* tiling, TPipe* /*pipe*/ = nullptr) {
    tiling_ = *tiling;
    SetOrgShape(tiling->M, tiling->N, tiling->Ka, tiling->Kb);
    SetSingleShape(tiling->singleCoreM, tiling->singleCoreN, tiling->singleCoreK);
  }

  /// The whole matrices' sizes, which give the strides.
  void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
  void SetOrgShape(int m, int n, int ka, int kb, int result_width = 0) {
    tiling_.M = m;
    tiling_.N = n;
    tiling_.Ka = ka;
    tiling_.Kb = kb;
    result_stride_ = result_width > 0 ? result_width : n;
  }

  /// This core's share. -1 leaves a size as it is.
  void SetSingleShape(int m, int n, int k) {
    if (m >= 0) m_ = m;
    if (n >= 0) n_ = n;
    if (k >= 0) k_ = k;
    tile_ = -1;
  }
  void SetTail(int m = -1, int n = -1, int k = -1) { SetSingleShape(m, n, k); }

  void SetTensorA(const machine::View<typename A::T>& a, bool transposed = false) {
    a_ = LocalTensor<typename A::T>(a.operand());
    a_is_transposed_ = transposed;
    tile_ = -1;
  }

  void SetTensorB(const machine::View<typename B::T>& b, bool transposed = false) {
    b_ = LocalTensor<typename B::T>(b.operand());
    b_is_transposed_ = transposed;
    tile_ = -1;
  }

  void SetBias(const machine::View<typename Bias::T>& bias) {
    bias_ = LocalTensor<typename Bias::T>(bias.operand());
  }
  void SetUserDefInfo(uint64_t info) { callers_info_ = info; }
  void SetSelfDefineData(uint64_t data) { callers_data_ = data; }

  void DisableBias() { bias_ = {}; }
  void ClearBias() { DisableBias(); }

  /// Each takes a float's bits, by which integer sums are multiplied on their way to halves.
  void SetQuantScalar(uint64_t scale) {
    static_assert(std::is_same_v<Result, half>, "Uncanny's Matmul scales only results in half");
    scale_ = scale;
    column_scales_ = {};
  }
  void SetQuantVector(const GlobalTensor<uint64_t>& scales) {
    SetQuantScalar(machine::kUnscaled);
    column_scales_ = LocalTensor<uint64_t>(scales.operand());
  }

  /// Moves on to the next tile of baseM x baseN. False after the last. The asynchronous form starts
  /// them all, and each GetTensorC then takes the next.
  template <bool kSynchronous = true>
  bool Iterate() {
    if (!kSynchronous) {
      tile_ = -1;
      return true;
    }
    if (++tile_ < tiles_down() * tiles_across()) return true;
    tile_ = -1;
    return false;
  }

  /// Writes the tile at its place in `c`, or at the start of `c` if `sequential`.
  template <bool kSynchronous = true>
  void GetTensorC(const machine::View<Result>& c, uint8_t atomic = 0, bool sequential = false,
                  Site site = Site()) {
    if (!kSynchronous) Iterate();
    if (tile_ < 0)
      machine::uncanny_aicore_fault("GetTensorC has no tile to give",
                                    "call it after Iterate has returned true", site);
    const bool down_first = tiling_.iterateOrder == 0;
    const int64_t row =
        int64_t{down_first ? tile_ % tiles_down() : tile_ / tiles_across()} * tiling_.baseM;
    const int64_t column =
        int64_t{down_first ? tile_ / tiles_down() : tile_ % tiles_across()} * tiling_.baseN;
    const int64_t columns = min(tiling_.baseN, n_ - column);
    const int64_t rows = min(tiling_.baseM, m_ - row);
    multiply(sequential ? result(c, rows, columns, 0, 0) : whole_result(c, row, column), row,
             column, rows, columns, atomic, site);
  }

  /// A call that only `keeps_step` with the block's other core computes nothing.
  template <bool kSynchronous = true>
  void IterateAll(const machine::View<Result>& c, uint8_t atomic = 0, bool sequential = false,
                  bool /*waited_for*/ = false, bool keeps_step = false, Site site = Site()) {
    if (keeps_step) return;
    const int step = kCallsBack ? max(tiling_.baseN, 1) : n_;
    for (int column = 0; column < n_; column += step) {
      multiply(sequential ? result(c, m_, n_, 0, column) : whole_result(c, 0, column), 0, column,
               m_, min(step, n_ - column), atomic, site);
    }
  }

  /// Multiplies a batch of matrices, each of this core's shape. If one side has fewer, each of its
  /// matrices serves several neighbours on the other. The bias has a row for each result.
  template <bool kSynchronous = true, bool kWaitedFor = false>
  void IterateBatch(const machine::View<Result>& c, uint32_t count_a, uint32_t count_b,
                    bool sequential, uint32_t stride_a = 0, uint32_t stride_b = 0,
                    uint32_t stride_c = 0, Site site = Site()) {
    static_assert(A::layout != LayoutMode::NONE, "a batch needs a LayoutMode in its MatmulType");
    static_assert(A::format == CubeFormat::ND && B::format == CubeFormat::ND &&
                      C::format == CubeFormat::ND && !kCallsBack,
                  "Uncanny's IterateBatch takes only ND matrices, and does not call back");
    const uint32_t count = max(count_a, count_b);
    if (count_a == 0 || count_b == 0 || count % count_a != 0 || count % count_b != 0) {
      machine::uncanny_aicore_fault("one of IterateBatch's two counts must divide the other",
                                    nullptr, site);
    }
    if (stride_a != 0 || stride_b != 0 || stride_c != 0)
      machine::uncanny_aicore_fault("Uncanny's IterateBatch lacks matrix strides", nullptr, site);
    const TCubeTiling& t = tiling_;
    const machine::BatchStrides in_a = machine::batch_strides(
        A::layout, {t.ALayoutInfoB, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD},
        a_is_transposed_ ? k_ : m_, a_is_transposed_ ? m_ : k_, site);
    const machine::BatchStrides in_b = machine::batch_strides(
        B::layout, {t.BLayoutInfoB, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD},
        b_is_transposed_ ? n_ : k_, b_is_transposed_ ? k_ : n_, site);
    const machine::BatchStrides in_c = machine::batch_strides(
        sequential ? LayoutMode::NORMAL : C::layout,
        {t.CLayoutInfoB, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2}, m_, n_, site);
    for (uint32_t i = 0; i < count; ++i) {
      run_cube(machine::matrix_of_batch(a_, in_a, i / (count / count_a), a_is_transposed_),
               machine::matrix_of_batch(b_, in_b, i / (count / count_b), b_is_transposed_),
               machine::matrix_of_batch(c, in_c, i), m_, n_, int64_t{i} * n_, 0, site);
    }
  }

  // Every product is complete when its call returns, and needs no workspace.
  void WaitIterateAll() {}
  void WaitIterateBatch() {}
  void End() { tile_ = -1; }
  void SetLocalWorkspace(const LocalTensor<uint8_t>& /*room*/) {}
  template <class Room, class... Size>
  void SetWorkspace(const Room& /*room*/, Size... /*size*/) {}
  void SetSubBlockIdx(uint8_t /*sub_block*/) {}
  void SetHF32(bool /*enabled*/ = false, int32_t /*rounding*/ = 0) {}

 private:
  // With sanitisers, g++ does not take a comparison of a function's address as a constant.
  using Copier = std::remove_const_t<decltype(CallBacks::kCopier)>;
  static constexpr bool kCallsBack =
      !std::is_same_v<std::integral_constant<Copier, CallBacks::kCopier>,
                      std::integral_constant<Copier, nullptr>>;

  int tiles_down() const { return CeilDivision(m_, tiling_.baseM); }
  int tiles_across() const { return CeilDivision(n_, tiling_.baseN); }

  /// The part from (row, column) on of a matrix that is stored `height` by `width`.
  template <class Type>
  static machine::Matrix part(const machine::View<typename Type::T>& stored, int64_t height,
                              int64_t width, int64_t strip, int64_t row, int64_t column) {
    const LocalTensor<typename Type::T> all(stored.operand());
    if (Type::format == CubeFormat::NZ) {
      const int64_t strip_stride = AlignUp(height, BLOCK_CUBE) * strip;
      return machine::in_strips(all[column / strip * strip_stride + row * strip].operand(), strip,
                                strip_stride, strip);
    }
    if (Type::format == CubeFormat::ND_ALIGN)
      width = AlignUp(width, machine::kFractalWidth<typename Type::T>);
    return machine::plain(all[row * width + column].operand(), width);
  }

  /// An input, whose sizes are `whole`. One in strips on the chip holds only this core's share.
  template <class Type>
  static machine::Matrix input(const machine::View<typename Type::T>& stored, bool transposed,
                               const int (&whole)[2], const int (&share)[2], int64_t row,
                               int64_t column) {
    constexpr int64_t kStrip = machine::kFractalWidth<typename Type::T>;
    const int* size = Type::format == CubeFormat::NZ && Type::pos != TPosition::GM ? share : whole;
    if (!transposed) return part<Type>(stored, size[0], size[1], kStrip, row, column);
    return machine::transposed(part<Type>(stored, size[1], size[0], kStrip, column, row));
  }

  static machine::Matrix result(const machine::View<Result>& c, int64_t height, int64_t width,
                                int64_t row, int64_t column) {
    return part<C>(c, height, width, BLOCK_CUBE, row, column);
  }

  machine::Matrix whole_result(const machine::View<Result>& c, int64_t row, int64_t column) const {
    return result(c, C::pos == TPosition::GM ? tiling_.M : m_, result_stride_, row, column);
  }

  /// One tile's columns of B, which the kernel's own function brings to the end of L1.
  machine::Matrix called_back(int column, int columns, Site site) const {
    using T = typename B::T;
    constexpr int64_t kStrip = machine::kFractalWidth<T>;
    const int64_t tile_size =
        int64_t{AlignUp(tiling_.baseK, ONE_BLK_SIZE)} * AlignUp(columns, ONE_BLK_SIZE);
    const int64_t size = tile_size + machine::in_whole_blocks(int64_t{k_} * columns);
    const int64_t start = uncanny_aicore_capacity(machine::Memory::L1) - size * sizeof(T);
    if (tiling_.baseK < 1 || tiling_.baseN < 1 || start < 0) {
      machine::uncanny_aicore_fault(
          "a Matmul that calls back needs baseK and baseN, and room in L1 for baseN columns of B",
          nullptr, site);
    }
    const LocalTensor<T> tile(TPosition::B1, start, size);
    for (int row = 0; row < k_; row += tiling_.baseK) {
      const int rows = min(tiling_.baseK, k_ - row);
      pipe_barrier(PIPE_ALL);
      CallBacks::kCopier(tile.template ReinterpretCast<int8_t>(), b_.operand().data,
                         row / tiling_.baseK, column / tiling_.baseN, rows, columns, callers_info_,
                         callers_data_);
      pipe_barrier(PIPE_ALL);
      const machine::Matrix strips = machine::in_strips(
          tile.operand(), kStrip, AlignUp(b_is_transposed_ ? columns : rows, BLOCK_CUBE) * kStrip,
          kStrip);
      machine::move("Matmul", machine::Pipe::Mte1, rows, columns,
                    machine::plain(tile[tile_size + row * columns].operand(), columns),
                    b_is_transposed_ ? machine::transposed(strips) : strips, false, site);
    }
    return machine::plain(tile[tile_size].operand(), columns);
  }

  void multiply(const machine::Matrix& c, int64_t row, int64_t column, int64_t rows,
                int64_t columns, uint8_t atomic, Site site) {
    const machine::Matrix a =
        input<A>(a_, a_is_transposed_, {tiling_.M, tiling_.Ka}, {m_, k_}, row, 0);
    machine::Matrix b =
        input<B>(b_, b_is_transposed_, {tiling_.Kb, tiling_.N}, {k_, n_}, 0, column);
    if constexpr (kCallsBack) b = called_back(column, columns, site);
    run_cube(a, b, c, rows, columns, column, atomic, site);
  }

  /// The bias and the scales start at `column`.
  void run_cube(const machine::Matrix& a, const machine::Matrix& b, const machine::Matrix& c,
                int64_t rows, int64_t columns, int64_t column, uint8_t atomic, Site site) {
    const auto from_column = [&](const auto& vector) {
      return vector.operand().data == nullptr ? machine::Operand{} : vector[column].operand();
    };
    const machine::Operand bias = from_column(bias_);
    if (atomic > 1)
      machine::uncanny_aicore_fault("Uncanny's Matmul lacks atomic maximum and minimum", nullptr,
                                    site);
    // The cube is another core, whose messages order the product with all of this one's pipes.
    pipe_barrier(PIPE_ALL);
    uncanny_aicore_cube({"Matmul", machine::Pipe::Fix, rows, columns, k_, a, b, c, bias,
                         atomic == 1, false, scale_, from_column(column_scales_)},
                        site);
    pipe_barrier(PIPE_ALL);
  }

  TCubeTiling tiling_;
  LocalTensor<typename A::T> a_;
  LocalTensor<typename B::T> b_;
  LocalTensor<typename Bias::T> bias_;
  uint64_t scale_ = machine::kUnscaled;
  LocalTensor<uint64_t> column_scales_;
  uint64_t callers_info_ = 0;
  uint64_t callers_data_ = 0;
  bool a_is_transposed_ = false;
  bool b_is_transposed_ = false;
  int m_ = 0;
  int n_ = 0;
  int k_ = 0;
  int64_t result_stride_ = 0;
  int tile_ = -1;
};

template <class A, class B, class C, class Bias = C, const MatmulConfig& kConfig = CFG_NORM,
          class CallBacks = MatmulCallBackFunc<>>
using MatmulImpl = Matmul<A, B, C, Bias, kConfig, CallBacks>;

namespace machine {

/// Takes objects, each of which may be followed by its tiling.
template <class Object, class... Rest>
void give_tilings(Object& object, Rest&&... rest) {
  if constexpr (sizeof...(rest) > 0) {
    [&](auto&& next, auto&&... others) {
      if constexpr (!std::is_pointer_v<std::decay_t<decltype(next)>>) {
        give_tilings(next, others...);
      } else {
        if (next != nullptr) object.Init(next);
        if constexpr (sizeof...(others) > 0) give_tilings(others...);
      }
    }(rest...);
  }
}

}  // namespace machine
}  // namespace AscendC

namespace matmul {
using namespace AscendC;

template <class T>
constexpr T Align(T value, T multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr int32_t CeilDiv(int32_t a, int32_t b) { return CeilDivision(a, b); }
}  // namespace matmul

/// The kernel's own code runs on the two vector cores of each block, unless it is for cubes only.
/// The older chips have one core of both kinds.
#if defined(__CCE_AICORE__) && __CCE_AICORE__ < 220
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) ::AscendC::machine::give_tilings(__VA_ARGS__)
#elif defined(ASCENDC_CUBE_ONLY)
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)       \
  UNCANNY_KERNEL_TYPE(Implied, KERNEL_TYPE_AIC_ONLY); \
  ::AscendC::machine::give_tilings(__VA_ARGS__)
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)          \
  UNCANNY_KERNEL_TYPE(Implied, KERNEL_TYPE_MIX_AIC_1_2); \
  if (ASCEND_IS_AIC) return;                             \
  ::AscendC::machine::give_tilings(__VA_ARGS__)
#endif
