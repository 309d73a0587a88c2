// Views of global memory, and the copies between it and tiles. The library checks each access.

#include <algorithm>

#include "base/text.h"
#include "triton/translate/emitter.h"

namespace uncanny::triton {
namespace {

Code address_of(const Value& view, const Codes& index) {
  return format("{} + {} * ({})", view.layout.value().base, size_of(view.element),
                view.offset_of(index));
}

void note_access(Emitter& e, const Value& view, bool is_store) {
  if (!view.layout || view.layout->parameter < 0) return;
  Parameter& parameter = e.translation.parameters[view.layout->parameter];
  (is_store ? parameter.is_written : parameter.is_read) = true;
}

/// Of the copy or store that is being translated.
bool may_be_masked(const Emitter& e, bool is_store) {
  const std::vector<ValueId>& operands = e.operation().operands;
  if (e.is_in_gather && e.masks.precede_any_store()) return true;
  if (operands.size() < 2) return false;
  if (e.operation().has("GenericAtomicRMW")) {
    // tl.atomic_cas takes no mask, so kernels let its spare lanes swap zero for zero.
    return e.operation().attribute("GenericAtomicRMW").find("cas") != std::string_view::npos ||
           e.masks.precede_atomic(operands[1]);
  }
  return is_store ? e.masks.precede_store(operands[0]) : e.masks.follow_load(operands[1]);
}

/// Declares a device::Transfer. The tile's sizes count, since they are within its memory.
Code describe_transfer(Emitter& e, const Value& view, const Value& tile, bool is_store) {
  e.operation().require(view.rank() == tile.rank() && view.element == tile.element);
  note_access(e, view, is_store);
  std::string axes;
  for (const Codes* list :
       {&tile.sizes, &view.layout.value().strides, &tile.layout.value().strides}) {
    for (const Code& code : *list) axes += code + ", ";
  }
  const Codes origin(view.rank(), "0L");
  const Code list = e.new_name();
  e.line("const i64 {}[] = {{{}0}};", list, axes);
  return e.named("Transfer", format("{{{}, {}, {}, {}, {}, {}, {}, &{}, {}}}", e.site(),
                                    view.layout.value().parameter, is_store,
                                    may_be_masked(e, is_store), static_cast<int>(view.element),
                                    view.rank(), address_of(view, origin), tile.at(origin), list));
}

void load_tile(Emitter& e, const Value& view, const Value& tile) {
  e.end_loan(tile);
  const Code request = describe_transfer(e, view, tile, false);
  const std::optional<Loan>& loan = tile.layout.value().loan;
  if (!loan) return e.line("program.load(program, {}, false);", request);
  // Only a load that fills the whole tile may stand in for it.
  Code bytes = format("{}L", size_of(tile.element));
  for (const Code& size : tile.sizes) bytes += " * " + size;
  e.line(
      "if (void* at = program.load(program, {0}, {0}.tile == {1} && {2} == {3}); at != {0}.tile)",
      request, loan->own, bytes, loan->bytes);
  e.line("{} = ({}*)at;", loan->base, tile_type(tile.element));
}

/// A formula is computed straight into global memory, where the layout allows that.
void store_tile(Emitter& e, const Value& view, const Value& source) {
  Value tile = source;
  if (!source.layout) {
    tile = e.new_tile(source.element, source.bounds);
    tile.sizes = source.sizes;
  }
  const Code request = describe_transfer(e, view, tile, true);
  const Code loans = e.new_name();
  std::string list;
  for (const Loan& loan : e.loans)
    list += format("{{{}, {}, {}}}, ", loan.base, loan.own, loan.bytes);
  e.line("Loan {}[] = {{{}{{}}}};", loans, list);
  const Code pointer = format("{}*", tile_type(tile.element));
  const Code place = e.named(pointer, format("({})program.prepare_store(program, {}, {}, {})",
                                             pointer, request, loans, e.loans.size()));
  for (size_t i = 0; i < e.loans.size(); ++i) {
    e.line("{0} = (decltype({0})){1}[{2}].elements;", e.loans[i].base, loans, i);
  }
  if (!source.layout) {
    tile.layout.value().base = place;
    e.assign(tile, source);
  }
  e.line("program.store(program, {}, &{});", request, tile.at(Codes(tile.rank(), "0L")));
}

void allocate(Emitter& e) {
  e.define_result(e.new_tile_for_load(e.result_type().element, e.result_type().shape));
}

void reinterpret(Emitter& e) {
  const Operation& operation = e.operation();
  Value view = e.operand(0);
  operation.require(view.is_global(), "is applied to a tile, which Uncanny lacks");
  size_t next = 1;
  const Codes offsets = mixed_values(e, "static_offsets", next);
  view.sizes = mixed_values(e, "static_sizes", next);
  view.bounds = e.result_type().shape;
  view.element = e.result_type().element;
  Layout& layout = view.layout.value();
  layout.strides = mixed_values(e, "static_strides", next);
  operation.require(offsets.size() == 1 && view.bounds.size() == view.rank() &&
                    layout.strides.size() == view.rank());
  layout.offset = offsets[0];
  e.define_result(view);
}

/// A pointer is cast to one to another type.
void retype(Emitter& e) {
  Value view = e.operand(0);
  e.operation().require(view.is_global() && e.result_type().kind == Type::Kind::Memory,
                        "is a cast that Uncanny lacks");
  Layout& layout = view.layout.value();
  if (size_of(view.element) != size_of(e.result_type().element)) {
    layout.base = e.named("char*", address_of(view, Codes(view.rank(), "0L")));
    layout.offset = "0";
  }
  view.element = e.result_type().element;
  e.define_result(view);
}

void from_integer(Emitter& e) {
  e.has_raw_pointers = true;
  e.define_result({.element = e.result_type().element,
                   .sizes = {"0L"},
                   .bounds = {kDynamic},
                   .layout = Layout{.base = e.named("char*", "(char*)" + e.scalar_operand(0)),
                                    .strides = {"1L"},
                                    .is_global = true}});
}

void to_integer(Emitter& e) {
  const Value& view = e.operand(0);
  e.operation().require(view.is_global());
  mark_read_and_written(e, view);
  e.define_result(scalar(DType::Int64, e.named("i64", "(i64)" + view.layout.value().base)));
}

void copy(Emitter& e) {
  const auto old = e.replaced.find(e.operation().operand(0));
  if (old == e.replaced.end()) return store(e, e.operand(1), e.operand(0));
  e.translation.mends_late_read = true;
  store(e, e.operand(1), old->second);
}

void materialize(Emitter& e) {
  if (e.operation().results.empty()) return copy(e);
  e.define_result(e.operand(0));
}

void to_tensor(Emitter& e) {
  const Value& source = e.operand(0);
  Value tile = loaded(e, source);
  tile.is_owned =
      source.is_global() || (e.operation().has("restrict") && e.operation().has("writable") &&
                             !e.module.values[e.operation().operand(0)].is_used_in_inner_block);
  e.define_result(tile);
}

void to_memory(Emitter& e) { e.define_result(e.changeable(e.operation().operand(0))); }

void load_one(Emitter& e) {
  const Value& source = e.operand(0);
  const Codes index = index_in(e, source, 1);
  const DType element = source.element;
  Code code;
  if (source.is_global()) {
    note_access(e, source, false);
    code = format("load<{}>(program, {}, {}, {})", is_half(element) ? "i16" : tile_type(element),
                  e.site(), address_of(source, index),
                  e.is_in_gather || e.masks.follow_load(e.operation().result()));
    if (element == DType::Float16) code = format("from_f16_bits({})", code);
    if (element == DType::BFloat16) code = format("from_bf16_bits({})", code);
    if (element == DType::Bool) code += " != 0";
  } else {
    code = source.at(index);
  }
  e.define_result(scalar(element, e.named(tile_type(element), code)));
}

void store_one(Emitter& e) {
  Value place = e.operand(1);
  const Code offset = place.offset_of(index_in(e, place, 2));
  place.sizes = place.layout.value().strides = {};
  place.bounds = {};
  place.layout.value().offset = offset;
  store(e, place, e.operand(0));
}

constexpr Translator kTranslators[] = {
    {"bufferization.materialize_in_destination", materialize},
    {"bufferization.to_memref", to_memory},
    {"bufferization.to_tensor", to_tensor},
    {"builtin.unrealized_conversion_cast", retype},
    {"hivm.hir.pointer_cast", from_integer},
    {"memref.alloc", allocate},
    {"memref.copy", copy},
    {"memref.extract_aligned_pointer_as_index", to_integer},
    {"memref.load", load_one},
    {"memref.reinterpret_cast", reinterpret},
    {"memref.store", store_one},
};

}  // namespace

Translators memory_translators() { return kTranslators; }

void mark_read_and_written(Emitter& e, const Value& view) {
  note_access(e, view, false);
  note_access(e, view, true);
}

Value loaded(Emitter& e, const Value& source) {
  if (!source.is_global()) return source;
  Value tile = e.new_tile(source.element, source.bounds);
  for (size_t axis = 0; axis < tile.rank(); ++axis) {
    if (source.sizes[axis] == tile.sizes[axis]) continue;
    tile.sizes[axis] =
        e.named("i64", format("minimum({}, {})", source.sizes[axis], tile.sizes[axis]));
  }
  load_tile(e, source, tile);
  return tile;
}

void store(Emitter& e, const Value& target, const Value& source) {
  e.operation().require(target.layout.has_value());
  if (!target.is_global()) {
    return source.is_global() ? load_tile(e, source, target) : e.assign(target, source);
  }
  Value tile = loaded(e, source);
  if (tile.is_scalar) {
    tile = rearranged(tile, target.bounds, tile.formula);
    for (size_t axis = 0; axis < tile.rank(); ++axis) {
      tile.sizes[axis] = format("minimum({}, {})", target.sizes[axis], tile.sizes[axis]);
    }
  }
  store_tile(e, target, tile);
}

}  // namespace uncanny::triton
