#include "triton/run/program.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/text.h"
#include "kernels/elementwise/convert.h"
#include "kernels/matmul/blocking.h"
#include "ops/core/step.h"
#include "runtime/address_space.h"
#include "runtime/interruption.h"
#include "triton/run/tuned.h"

namespace uncanny::triton {
namespace {

Grid id_of(int64_t number, const Grid& grid) {
  return {static_cast<int32_t>(number / grid[2] / grid[1]),
          static_cast<int32_t>(number / grid[2] % grid[1]), static_cast<int32_t>(number % grid[2])};
}

void multiply_tiles(const device::Matrix& left, const device::Matrix& right, float* sums,
                    int64_t rows, int64_t depth, int64_t columns) {
  const auto matrix = [](const device::Matrix& given) {
    return kernels::Matrix{given.data, DType::Float32, given.row_stride, given.column_stride};
  };
  const bool must_pack = right.column_stride != 1 || columns > 2 * kernels::panel_columns() ||
                         right.row_stride != columns;
  const Scratch<float> packed(must_pack ? kernels::packed_right_size(depth, columns) : 0);
  kernels::multiply(
      {.rows = rows,
       .columns = columns,
       .depth = depth,
       .left = matrix(left),
       .right = must_pack ? kernels::pack_right(matrix(right), depth, columns, packed.data())
                          : kernels::Panels{right.data, right.row_stride},
       .sums = sums,
       .sums_stride = columns,
       .accumulate = true});
}

/// An axis of a copy. Strides are in elements.
struct Axis {
  int64_t size;
  int64_t global;
  int64_t tile;
};

/// Calls `body(global, tile)` with the offsets of each row, which is the last axis.
template <class Body>
void for_each_row(std::span<const Axis> axes, int64_t global, int64_t tile, const Body& body) {
  if (axes.size() == 1) return body(global, tile);
  for (int64_t i = 0; i < axes[0].size; ++i) {
    for_each_row(axes.subspan(1), global + i * axes[0].global, tile + i * axes[0].tile, body);
  }
}

}  // namespace

std::string describe_program(int64_t number, const Grid& grid) {
  const Grid id = id_of(number, grid);
  return format("({}, {}, {})", id[0], id[1], id[2]);
}

ProgramRunner::ProgramRunner(const Translation& kernel, const Grid& grid, const int64_t* words,
                             std::vector<ProgramWrite>* writes)
    : device::Program{}, kernel_(kernel), grid_(grid), memory_(kernel.tile_bytes), writes_(writes) {
  static const auto all_maps = tuned_maps();
  static const auto all_folds = tuned_folds();
  std::ranges::copy(grid, count);
  arguments = words;
  tiles = static_cast<char*>(memory_.data());
  // An empty range, whose end leaves room to subtract an element's size.
  low = high = tiles;
  maps = all_maps.data();
  folds = all_folds.data();
  multiply = multiply_tiles;
  poll = [](Program&) { runtime::interruption_point(); };
  transfer = [](Program& program, const device::Transfer& request) { of(program).copy(request); };
  fail = [](Program& program, int site) {
    of(program).fault(site, of(program).kernel_.sites[site].message);
  };
  print = [](Program& program, int site, int dtype, const void* values, int64_t length,
             bool in_hex) {
    of(program).print_values(site, dtype_from_code(dtype, "a tile"), values, length, in_hex);
  };
  reaches = [](Program& program, int site, const char* first, int64_t bytes, bool may_be_masked) {
    const auto address = reinterpret_cast<uintptr_t>(first);
    if (of(program).is_global_memory({address, address + bytes})) return true;
    if (may_be_masked) return false;
    of(program).fault(site, format("it loads from {:#x}, which is outside device memory", address));
  };
}

void ProgramRunner::run(ProgramCode code, int64_t number) {
  runtime::interruption_point();
  number_ = number;
  std::ranges::copy(id_of(number, grid_), id);
  code(*this);
}

void ProgramRunner::fault(int site, std::string_view message) const {
  const std::string& place = kernel_.sites[site].place;
  ops::fault("program {}: {}{}{}", describe_program(number_, grid_), place,
             place.empty() ? "" : ": ", message);
}

bool ProgramRunner::is_global_memory(runtime::Extent extent) {
  const auto holds = [&](const runtime::Extent& outer) {
    return outer.begin <= extent.begin && extent.begin < extent.end && extent.end <= outer.end;
  };
  auto found = std::ranges::find_if(known_, holds);
  if (found == known_.end()) {
    const auto block = runtime::find_run(extent.bytes().data(), extent.size());
    if (!block || !holds(block->extent())) return false;
    found = known_.insert(found, block->extent());
  }
  low = reinterpret_cast<const char*>(found->begin);
  high = reinterpret_cast<const char*>(found->end);
  return true;
}

void ProgramRunner::copy(const device::Transfer& request) {
  const DType stored = dtype_from_code(request.dtype, "a tile");
  const DType held = is_half(stored) ? DType::Float32 : stored;
  const int64_t stored_size = size_of(stored);

  // Axes of one element go, and neighbours that both sides step over evenly are merged.
  std::array<Axis, kMostAxes + 1> all;
  size_t rank = 0;
  __int128 lowest = 0;
  __int128 highest = 0;
  for (int i = 0; i < request.rank; ++i) {
    const Axis axis{request.axes[i], request.axes[request.rank + i],
                    request.axes[2 * request.rank + i]};
    if (axis.size <= 0) return;
    if (axis.size == 1) continue;
    (axis.global < 0 ? lowest : highest) += static_cast<__int128>(axis.size - 1) * axis.global;
    if (rank > 0 && all[rank - 1].global == static_cast<__int128>(axis.size) * axis.global &&
        all[rank - 1].tile == axis.size * axis.tile) {
      all[rank - 1] = {all[rank - 1].size * axis.size, axis.global, axis.tile};
    } else {
      all[rank++] = axis;
    }
  }
  if (rank == 0) all[rank++] = {1, 1, 1};

  const auto origin = reinterpret_cast<uintptr_t>(request.global);
  const runtime::Extent extent{origin + static_cast<uintptr_t>(lowest * stored_size),
                               origin + static_cast<uintptr_t>((highest + 1) * stored_size)};
  if (highest - lowest > INT64_MAX / 16 || !is_global_memory(extent)) {
    fault(request.site,
          format("it {} the bytes from {:#x} to {:#x}, which are not all in one allocation"
                 "\n  mend: mask the lanes that lie outside the tensor",
                 request.is_store ? "stores to" : "loads", extent.begin, extent.end));
  }

  const Axis row = all[rank - 1];
  const kernels::Converter convert =
      request.is_store ? kernels::Converter(held, stored) : kernels::Converter(stored, held);
  const int64_t held_size = size_of(held);
  for_each_row(std::span(all).first(rank), 0, 0, [&](int64_t global, int64_t tile) {
    char* outside = request.global + global * stored_size;
    char* inside = static_cast<char*>(request.tile) + tile * held_size;
    if (!request.is_store) return convert(outside, row.global, inside, row.tile, row.size);
    convert(inside, row.tile, outside, row.global, row.size);
    const int64_t run = row.global == 1 ? row.size : 1;
    for (int64_t i = 0; writes_ != nullptr && i < row.size; i += run) {
      const auto begin = reinterpret_cast<uintptr_t>(outside + i * row.global * stored_size);
      writes_->push_back({{begin, begin + run * stored_size}, number_, request.site});
    }
  });
}

void ProgramRunner::print_values(int site, DType dtype, const void* values, int64_t length,
                                 bool in_hex) const {
  std::string list;
  const int64_t size = size_of(dtype);
  for (int64_t i = 0; i < length; ++i) {
    const char* element = static_cast<const char*>(values) + i * size;
    uint64_t bits = 0;
    double real = 0;
    int64_t whole = 0;
    std::memcpy(&bits, element, size);
    kernels::Converter(dtype, DType::Float64)(element, &real, 1);
    kernels::Converter(dtype, DType::Int64)(element, &whole, 1);
    append_item(list,
                in_hex               ? format("{:#x}", bits)
                : is_floating(dtype) ? format("{:f}", real)
                                     : format("{}", whole),
                ",");
  }
  const std::string line =
      format("program {}:{}{}\n", describe_program(number_, grid_), kernel_.sites[site].message,
             length > 1 ? "[" + list + "]" : list);
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

}  // namespace uncanny::triton
