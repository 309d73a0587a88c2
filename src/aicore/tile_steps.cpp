// What instructions on tiles need beside Ascend C's: moves and fills in any layout.

#include <algorithm>
#include <cstring>

#include "aicore/core.h"

namespace uncanny::aicore {
namespace {

/// Elements that are neighbours in a matrix's memory, and where a row-major copy has them.
struct Stretch {
  int64_t offset;
  int64_t count;
  int64_t dense_offset;
  int64_t dense_stride;
};

void for_each_stretch(const Window& window, int64_t rows, int64_t columns,
                      FunctionRef<void(const Stretch&)> body) {
  const Matrix& matrix = window.matrix;
  const std::array first = {window.row, window.column};
  const std::array extent = {rows, columns};
  const std::array dense_strides = {columns, int64_t{1}};
  const auto place = [&](int axis, int64_t index) {
    return (first[axis] + index) / matrix.tile[axis] * matrix.outer[axis] +
           (first[axis] + index) % matrix.tile[axis] * matrix.inner[axis];
  };
  const int along = matrix.inner[1] != 1 && matrix.inner[0] == 1 ? 0 : 1;
  const int across = 1 - along;
  for (int64_t line = 0; line < extent[across]; ++line) {
    const int64_t start = place(across, line);
    for (int64_t index = 0; index < extent[along];) {
      const int64_t left_in_tile = matrix.tile[along] - (first[along] + index) % matrix.tile[along];
      const int64_t count =
          matrix.inner[along] == 1 ? std::min(left_in_tile, extent[along] - index) : 1;
      body({start + place(along, index), count,
            line * dense_strides[across] + index * dense_strides[along], dense_strides[along]});
      index += count;
    }
  }
}

/// Strides count elements of `size` bytes.
void copy_elements(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                   int64_t count, int64_t size) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_stride * size, from + i * from_stride * size, size);
}

void move_window(Core& core, const Window& to, const Window& from, int64_t rows, int64_t columns) {
  if (rows <= 0 || columns <= 0) return;
  const DType dtype = dtype_of(to.matrix.operand.element);
  const int64_t size = size_of(dtype);
  std::vector<std::byte> dense(rows * columns * size);
  for_each_stretch(from, rows, columns, [&](const Stretch& part) {
    copy_elements(&dense[part.dense_offset * size], part.dense_stride,
                  core.read(from.matrix.operand, part.offset * size, part.count * size), 1,
                  part.count, size);
  });
  const bool is_atomic = core.atomic != Atomic::None && to.matrix.operand.memory == Memory::Global;
  std::vector<std::byte> addends(is_atomic ? std::max(rows, columns) * size : 0);
  for_each_stretch(to, rows, columns, [&](const Stretch& part) {
    std::byte* target = core.write(to.matrix.operand, part.offset * size, part.count * size);
    copy_elements(is_atomic ? addends.data() : target, 1, &dense[part.dense_offset * size],
                  part.dense_stride, part.count, size);
    if (is_atomic) combine_atomically(core.atomic, dtype, addends.data(), target, part.count);
  });
}

void fill_window(Core& core, const Window& to, uint64_t bits, int64_t rows, int64_t columns) {
  const int64_t size = size_of(dtype_of(to.matrix.operand.element));
  for_each_stretch(to, rows, columns, [&](const Stretch& part) {
    copy_elements(core.write(to.matrix.operand, part.offset * size, part.count * size), 1,
                  reinterpret_cast<const std::byte*>(&bits), 0, part.count, size);
  });
}

void send_window(Core& core, int receiver, const Window& written, int64_t rows, int64_t columns) {
  require_950();
  const Operand& operand = written.matrix.operand;
  const int64_t size = size_of(dtype_of(operand.element));
  for_each_stretch(written, rows, columns, [&](const Stretch& part) {
    const std::byte* first = core.read(operand, part.offset * size, part.count * size);
    core.outbox.push_back({receiver,
                           operand.memory,
                           first - core.base(operand.memory),
                           {first, first + part.count * size}});
  });
}

}  // namespace
}  // namespace uncanny::aicore

namespace AscendC::machine {

using namespace uncanny::aicore;

void uncanny_aicore_begin_tile_instruction(const char* name, Pipe pipe, Site site) {
  Core::current().begin_compound_instruction(name, pipe, site, Language::Tiles);
}

void uncanny_aicore_end_tile_instruction(Site site) {
  Core::current().end_compound_instruction(site);
}

void uncanny_aicore_move(const Window& to, const Window& from, int64_t rows, int64_t columns,
                         Site site) {
  Core& core = Core::current();
  core.execute("a move", Pipe::Vector, site, [&] { move_window(core, to, from, rows, columns); });
}

void uncanny_aicore_send(int core, const Window& written, int64_t rows, int64_t columns,
                         Site site) {
  Core& sender = Core::current();
  sender.execute("a move", Pipe::Vector, site,
                 [&] { send_window(sender, core, written, rows, columns); });
}

void uncanny_aicore_fill(const Window& to, uint64_t bits, int64_t rows, int64_t columns,
                         Site site) {
  Core& core = Core::current();
  core.execute("a fill", Pipe::Vector, site, [&] { fill_window(core, to, bits, rows, columns); });
}

}  // namespace AscendC::machine
