// The operations of the tensor dialect, which make, reshape and cut tiles.

#include <algorithm>

#include "triton/translate/emitter.h"

namespace uncanny::triton {
namespace {

void empty(Emitter& e) {
  const Type& type = e.result_type();
  element_count(type.shape, e.operation());
  const Value zero = scalar(type.element, format("{}(0)", tile_type(type.element)));
  Value tile = rearranged(zero, type.shape, zero.formula);
  tile.is_undefined = true;
  e.define_result(tile);
}

void from_elements(Emitter& e) {
  const Type& type = e.result_type();
  const auto count = std::ssize(e.operation().operands);
  e.operation().require(count == element_count(type.shape, e.operation()));
  const Value tile = e.new_tile(type.element, type.shape);
  for (int64_t i = 0; i < count; ++i) {
    e.line("{}[{}] = {};", tile.layout.value().base, i, e.scalar_operand(i));
  }
  e.define_result(tile);
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

void reshape(Emitter& e) {
  const Shape shape = e.result_type().shape;
  const Value source = e.operand(0);
  e.operation().require(element_count(shape, e.operation()) ==
                        element_count(source.bounds, e.operation()));
  if (!source.layout && without_ones(shape) == without_ones(source.bounds)) {
    return e.define_result(rearranged(source, shape, [=](const Codes& index) {
      Codes inner;
      size_t axis = 0;
      for (const int64_t size : source.bounds) {
        while (size != 1 && shape[axis] == 1) ++axis;
        inner.push_back(size == 1 ? "0L" : index[axis++]);
      }
      return source.at(inner);
    }));
  }
  Value tile = e.dense(source);
  tile.sizes = numbers(shape);
  tile.bounds = shape;
  tile.layout.value().strides = dense_strides(shape);
  e.define_result(tile);
}

void extract(Emitter& e) {
  const Value& tile = e.operand(0);
  Value element = scalar(tile.element, tile.at(index_in(e, tile, 1)));
  element.cost = 1;
  e.define_result(element);
}

void insert(Emitter& e) {
  const Value tile = e.changeable(e.operation().operand(1));
  e.line("{} = {};", tile.at(index_in(e, tile, 2)), e.scalar_operand(0));
  e.define_result(tile);
}

void subview(Emitter& e) { e.define_result(slice_of(e, e.operand(0), 1, e.result_type().shape)); }

/// Whether the current slice has a fixed shape, and may end beyond its tile.
bool may_overhang(const Emitter& e, const Value& tile) {
  const Shape offsets = e.operation().integers("static_offsets");
  const Shape sizes = e.operation().integers("static_sizes");
  const Shape steps = e.operation().integers("static_strides");
  e.operation().require(offsets.size() == tile.rank() && sizes.size() == tile.rank());
  const auto is_unit = [](int64_t step) { return step == 1; };
  if (std::ranges::count(sizes, kDynamic) > 0 || !std::ranges::all_of(steps, is_unit)) return false;
  for (size_t axis = 0; axis < tile.rank(); ++axis) {
    if (sizes[axis] <= 1) continue;
    if (offsets[axis] == kDynamic || offsets[axis] > tile.bounds[axis] - sizes[axis]) return true;
  }
  return false;
}

/// Kernels cut a tile into equal pieces, and mask out what the last one has too many. A card reads
/// whatever follows the tile there. We give NaN, so that any use shows, or zero for integers.
void extract_slice(Emitter& e) {
  const Value& source = e.operand(0);
  if (!may_overhang(e, source)) return subview(e);
  const Shape& shape = e.result_type().shape;
  const Value inside = slice_of(e, source, 1, shape, Overhang::Cut);
  const Value tile = e.new_tile(source.element, shape);
  Code is_cut = "false";
  for (size_t axis = 0; axis < tile.rank(); ++axis) {
    is_cut += format(" || {} < {}", inside.sizes[axis], tile.sizes[axis]);
  }
  e.line("if ({}) {{", is_cut);
  e.assign(tile, scalar(tile.element, is_floating(tile.element) ? "__builtin_nanf(\"\")" : "0"));
  e.line("}}");
  e.assign(tile, inside);
  e.define_result(tile);
}

void insert_slice(Emitter& e) {
  const Value tile = e.changeable(e.operation().operand(1));
  e.assign(slice_of(e, tile, 2, e.module.type(e.operation().operand(0)).shape), e.operand(0));
  e.define_result(tile);
}

void size_of_axis(Emitter& e) {
  const int64_t axis = e.operand(1).constant.value_or(-1);
  e.operation().require(axis >= 0 && axis < std::ssize(e.operand(0).sizes));
  e.define_result(scalar(DType::Int64, e.operand(0).sizes[axis]));
}

void same(Emitter& e) { e.define_result(e.operand(0)); }

constexpr Translator kTranslators[] = {
    {"bufferization.alloc_tensor", empty},
    {"memref.cast", same},
    {"memref.dim", size_of_axis},
    {"memref.subview", subview},
    {"tensor.cast", same},
    {"tensor.collapse_shape", reshape},
    {"tensor.dim", size_of_axis},
    {"tensor.empty", empty},
    {"tensor.expand_shape", reshape},
    {"tensor.extract", extract},
    {"tensor.extract_slice", extract_slice},
    {"tensor.from_elements", from_elements},
    {"tensor.insert", insert},
    {"tensor.insert_slice", insert_slice},
    {"tensor.reshape", reshape},
};

}  // namespace

Translators tile_translators() { return kTranslators; }

Codes index_in(Emitter& e, const Value& tile, size_t first_operand) {
  e.operation().require(e.operation().operands.size() == first_operand + tile.rank());
  Codes index;
  for (size_t axis = 0; axis < tile.rank(); ++axis) {
    const Code given = e.scalar_operand(first_operand + axis);
    const bool is_checked_later = tile.is_global();
    index.push_back(is_checked_later ? given : format("within({}, {})", given, tile.bounds[axis]));
  }
  return index;
}

Codes mixed_values(Emitter& e, std::string_view attribute, size_t& next_operand) {
  Codes codes;
  for (const int64_t value : e.operation().integers(attribute)) {
    codes.push_back(value == kDynamic ? e.scalar_operand(next_operand++) : format("{}L", value));
  }
  return codes;
}

Value slice_of(Emitter& e, const Value& source, size_t first_operand, const Shape& shape,
               Overhang overhang) {
  const Operation& operation = e.operation();
  const Codes offsets = mixed_values(e, "static_offsets", first_operand);
  Codes sizes = mixed_values(e, "static_sizes", first_operand);
  const Codes steps = mixed_values(e, "static_strides", first_operand);
  const Shape known = operation.integers("static_sizes");
  const size_t rank = source.rank();
  operation.require(!source.is_scalar && offsets.size() == rank && sizes.size() == rank &&
                    steps.size() == rank);

  Value slice = rearranged(source, {}, nullptr);
  std::vector<size_t> kept;
  constexpr const char* kOutside =
      "a slice reaches outside its tile\n  mend: Triton-Ascend 3.2.0 also makes such a slice of "
      "the mask i == k, where the tile does not hold k. In that case write (i >= k) & (i <= k)";
  const int site = source.is_global() ? 0 : e.site(kOutside);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (overhang == Overhang::Cut && known[axis] > 1) {
      sizes[axis] = e.named("i64", format("minimum<i64>({0}, {1} - within({2}, {1}))", sizes[axis],
                                          source.bounds[axis], offsets[axis]));
    }
    if (!source.is_global()) {
      e.line("check_slice(program, {}, {}, {}, {}, {});", site, offsets[axis], sizes[axis],
             steps[axis], source.bounds[axis]);
    }
    if (kept.size() == shape.size() || shape[kept.size()] != known[axis]) {
      operation.require(known[axis] == 1);
      continue;
    }
    kept.push_back(axis);
    slice.sizes.push_back(sizes[axis]);
    slice.bounds.push_back(known[axis] == kDynamic ? source.bounds[axis] : known[axis]);
  }
  operation.require(kept.size() == shape.size());

  if (source.layout) {
    Layout layout = *source.layout;
    layout.offset = e.named("i64", source.offset_of(offsets));
    layout.is_dense = false;
    layout.strides.clear();
    for (const size_t axis : kept) {
      const Code& stride = source.layout->strides[axis];
      layout.strides.push_back(steps[axis] == "1L" ? stride
                                                   : e.named("i64", stride + " * " + steps[axis]));
    }
    slice.layout = layout;
    return slice;
  }
  slice.formula = [=](const Codes& index) {
    Codes inner = offsets;
    for (size_t i = 0; i < kept.size(); ++i) {
      inner[kept[i]] += format(" + ({}) * {}", index[i], steps[kept[i]]);
    }
    return source.at(inner);
  };
  return slice;
}

}  // namespace uncanny::triton
