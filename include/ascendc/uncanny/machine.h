// The interface between compiled kernels and the library, which holds the cores and does the work.
// Kernels that were compiled earlier rely on it: add to it, but change nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace AscendC::machine {

/// A place in the user's source. As a default argument it is the caller's.
struct Site {
  const char* file;
  int line;

  explicit Site(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}
};

/// The values are those of aclDataType.
enum class Element : uint8_t {
  Float32 = 0,
  Float16 = 1,
  Int8 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 6,
  UInt16 = 7,
  UInt32 = 8,
  Int64 = 9,
  UInt64 = 10,
  Float64 = 11,
  BFloat16 = 27,
  Int4 = 29,
  Float8E5M2 = 35,
  Float8E4M3 = 36,
  Float4E2M1 = 40,
};

enum class Memory : uint8_t { Global, Unified, L1, L0A, L0B, L0C, BiasTable };

enum class Pipe : uint8_t { Scalar, Vector, Cube, Mte1, Mte2, Mte3, Fix, All };
constexpr int kPipes = 7;

constexpr uint64_t kUnknownSize = ~uint64_t{0};

/// A tensor, from its first element to its end.
struct Operand {
  uint8_t* data = nullptr;
  uint64_t bytes = 0;
  Element element = Element::UInt8;
  Memory memory = Memory::Unified;
};

/// How far each pipe was known to have got when a signal was given.
struct Clock {
  uint32_t done[kPipes] = {};
};

/// What a kernel may ask about the core that it runs on.
struct CoreInfo {
  int64_t block_index;
  int64_t block_count;
  int64_t sub_block;
  int64_t task_ratio;
  bool is_cube;
  bool checking;
  void* pipe;  ///< The kernel's TPipe.
  uint8_t* workspace;
  uint16_t merged[4];  ///< For GetMrgSortResult.
  double reduced;      ///< The last result of a reduction, and its index.
  int64_t reduced_index;
  float dequantising_scale = 1;  ///< For a Cast from int32_t to half.
  uint64_t tiling_key = 0;       ///< Of an operator project's kernel.
};

/// The elements that a vector instruction works on.
struct Lanes {
  enum class Kind : uint8_t { Count, Leading, Bits, Register };
  Kind kind;
  uint64_t mask[2];  ///< The count, the number of leading lanes, or a bit for each lane.
  uint32_t repeats;
};

/// In blocks of 32 bytes.
struct Strides {
  uint32_t block = 1;
  uint32_t repeat = 8;
};

enum class Operation : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  And,
  Or,
  ShiftLeft,
  ShiftRight,
  Power,
  Fmod,
  AddRelu,
  SubRelu,
  LeakyRelu,
  MulAddDst,
  FusedMulAdd,
  Copy,
  Not,
  Abs,
  Relu,
  Exp,
  Ln,
  Log2,
  Log10,
  Sqrt,
  Rsqrt,
  Reciprocal,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Erf,
  Sigmoid,
  Silu,
  Gelu,
  Sign,
  Floor,
  Ceil,
  Round,
  Trunc,
  Frac,
  Index,
  Cast,
  Compare,
  Select,
  Gather,
  Asinh,
  Acosh,
  Atanh,
  Erfc,
  Lgamma,
  Xor,
  FusedMulAddRelu,
  Swish,
  HalfMulAddDst,  ///< MulAddDst, with its product rounded to a half.
};

/// How many lanes go into each result.
enum class Fold : uint8_t { Pair, Block, Repeat, All };

/// Operand 0 is written. One in global memory stands for the scalar.
struct VectorCall {
  const char* name;
  Operation operation;
  Lanes lanes;
  Operand operands[3];
  Strides strides[3];
  double real = 0;
  int64_t integer = 0;
  int mode = 0;       ///< A RoundMode, CMPMODE, SELMODE or ReduceOrder.
  Operand selection;  ///< Select's bits, or the table that Gather reads.
};

/// Rows of bytes, a pitch apart, with padding written round each row of a local target.
struct CopyCall {
  Operand target;
  Operand source;
  uint64_t rows;
  uint64_t row_bytes;
  uint64_t target_pitch;
  uint64_t source_pitch;
  uint32_t left_bytes = 0;
  uint32_t right_bytes = 0;
  uint64_t padding = 0;  ///< One element's bits.
  uint32_t dropped_bytes = 0;
};

/// Element (i, j) is at (i / tile[0]) * outer[0] + (i % tile[0]) * inner[0], plus the same for j.
struct Matrix {
  Operand operand;
  int64_t tile[2];
  int64_t outer[2];
  int64_t inner[2];
};

/// A matrix from this row and column on.
struct Window {
  Matrix matrix;
  int64_t row = 0;
  int64_t column = 0;
};

constexpr uint64_t kUnscaled = ~uint64_t{0};

/// c = a * b + bias, or plus c. Without `b`, c = a.
struct CubeCall {
  const char* name;
  Pipe pipe;
  int64_t m, n, k;
  Matrix a, b, c;
  Operand bias;
  bool accumulates = false;
  bool relu = false;
  uint64_t scale = kUnscaled;  ///< A float's bits, which multiplies the result.
  Operand column_scales;       ///< Or one such word for each column.
};

enum class Atomic : uint8_t { None, Add, Max, Min };

/// Whom a cross-core flag is for. The first three are CrossCoreSetFlag's modes.
enum CrossMode : uint8_t { kToOwnKind, kToOwnKindInBlock, kToOtherKindInBlock, kToAllCores };

/// What some instructions leave on a core for later ones.
struct Registers {
  uint16_t matrices[3] = {1, 0, 0};  ///< For a raw Fixpipe: how many, and their two strides.
  uint64_t scale = kUnscaled;
  int32_t squeezed_bytes = -1;  ///< What a register's Squeeze kept, until that is stored.
  int64_t appended_bytes = 0;   ///< The sum of those that have been stored.
};

/// In place of a vector core's number within its block.
constexpr int kCubeCore = -1;

struct Kernel {
  const char* name;
  Site site;
  int cube_cores;  ///< For each block.
  int vector_cores;
  void* closure;
  void (*run)(const void* closure);
  void (*destroy)(void* closure);
  const void* const* pointers;  ///< One for each parameter; null for one that is no pointer.
  size_t parameter_count;
};

#pragma GCC visibility push(default)
extern "C" {

// On the host. A kernel that is called without a configuration runs as one block, and is waited
// for.
void uncanny_aicore_configure(uint32_t blocks, void* stream);
void uncanny_aicore_launch(const Kernel& kernel);
int uncanny_aicore_launch_status();

/// The chip's cores: of the vector kind, or of the cube kind.
uint32_t uncanny_aicore_core_count(bool vector);
uint64_t uncanny_aicore_capacity(Memory memory);

// In a kernel. A call that finds a fault ends the launch, and does not return.
CoreInfo& uncanny_aicore_core();
[[noreturn]] void uncanny_aicore_fault(const char* what, const char* mend, Site site);
uint8_t* uncanny_aicore_allocate(Memory memory, uint64_t bytes, Site site);
void uncanny_aicore_release_buffers();

/// Where one of the core's memories starts.
uint8_t* uncanny_aicore_base(Memory memory);

/// The address of bytes that the scalar unit is about to touch.
void* uncanny_aicore_element(const Operand& operand, uint64_t offset, uint32_t bytes, bool writes,
                             Site site);

/// The address of bytes in global memory that the kernel may read or write before its next
/// instruction. They count as written if they have changed by then.
void* uncanny_aicore_lend(const Operand& operand, uint64_t offset, uint32_t bytes, Site site);

void uncanny_aicore_copy(const CopyCall& call, Site site);
/// The same, but each row is padded with its own first element.
void uncanny_aicore_copy_repeating_first(const CopyCall& call, Site site);
void uncanny_aicore_set_atomic(Atomic atomic, Element element);
void uncanny_aicore_cube(const CubeCall& call, Site site);

/// The calls between these two are one instruction on tiles. They take its name and its pipe.
void uncanny_aicore_begin_tile_instruction(const char* name, Pipe pipe, Site site);
void uncanny_aicore_end_tile_instruction(Site site);

// Steps of such an instruction, for any layouts. A move reads all before it writes, and keeps every
// bit. A fill takes one element's bits.
void uncanny_aicore_move(const Window& to, const Window& from, int64_t rows, int64_t columns,
                         Site site);
void uncanny_aicore_fill(const Window& to, uint64_t bits, int64_t rows, int64_t columns, Site site);

/// Copies what a step has written to the same place in another core of the block.
void uncanny_aicore_send(int core, const Window& written, int64_t rows, int64_t columns, Site site);

Registers& uncanny_aicore_registers();

void uncanny_aicore_set_mask(uint64_t high, uint64_t low);
void uncanny_aicore_count_by_mask(bool counts);
void uncanny_aicore_vector(const VectorCall& call, Site site);

/// `call.operation` is Add, Max or Min. Results lie `call.strides[0].repeat` groups apart.
void uncanny_aicore_reduce(const VectorCall& call, Fold fold, Site site);

/// Packs the lanes that operand 2, or else the pattern `call.mode`, selects. Returns their number.
uint64_t uncanny_aicore_compress(const VectorCall& call, Site site);

/// Orders records of eight bytes, a score and an index, by falling score within each run.
void uncanny_aicore_sort(const Operand& records, uint64_t count, uint64_t run_length, Site site);

/// Checks and records an access by code in the headers.
void uncanny_aicore_touch(const char* name, const Operand& operand, uint64_t bytes, bool writes,
                          Site site);
void uncanny_aicore_touch_on(Pipe pipe, const char* name, const Operand& operand, uint64_t bytes,
                             bool writes, Site site);

Clock uncanny_aicore_signal(Pipe pipe);
void uncanny_aicore_await(Pipe pipe, const Clock& clock);
void uncanny_aicore_set_flag(Pipe from, Pipe to, int id, Site site);
void uncanny_aicore_wait_flag(Pipe from, Pipe to, int id, Site site);

/// `mode` is a CrossMode. The flag goes out when `pipe`, or else the scalar unit, has got to it.
void uncanny_aicore_set_cross_flag(int mode, int id, Site site);
void uncanny_aicore_set_cross_flag_on(Pipe pipe, int mode, int id, Site site);
void uncanny_aicore_wait_cross_flag(int id, Site site);

// The 950's flags between a cube core and one of its vector cores. The cube core adds 16 to the
// ids of the second one.
void uncanny_aicore_set_pair_flag(Pipe pipe, int id, Site site);
void uncanny_aicore_wait_pair_flag(int id, Site site);

/// Waits until the first `cores` cores of this kind have all come here.
void uncanny_aicore_meet(int cores, Site site);

/// Waits until a word of global memory is `expected`, and then replaces it.
void uncanny_aicore_exchange(const char* name, const Operand& word, int32_t expected,
                             int32_t replacement, Site site);
}
#pragma GCC visibility pop

/// Flags that SyncAll uses, above those that a kernel can name.
constexpr int kSyncKindFlag = 16;
constexpr int kSyncAllFlag = 17;
constexpr int kSyncSomeFlag = 18;

}  // namespace AscendC::machine
