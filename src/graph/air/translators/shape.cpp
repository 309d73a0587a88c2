// Copies, views, fills and indexing.

#include "base/error.h"
#include "graph/air/translators/families.h"

namespace uncanny::graph::air {
namespace {

void pass_on(Translation& t) { t.set(0, t.in(0)); }

void fill(Translation& t, ValueId shape, ValueId value) {
  t.become("Expand", {t.add("Reshape", {value, t.list({})}), shape});
}

void fill_with_zeros(Translation& t) {
  fill(t, t.in(0), t.constant(Array::of(0, t.element_type())));
}

void shape_of(Translation& t) {
  t.set(0, t.cast(t.add("Shape", {t.in(0)}), t.element_type(DType::Int32)));
}

void squeeze(Translation& t) {
  const Ints& axes = t.attributes.integers("axis");
  t.become("Squeeze", {t.in(0), axes.empty() ? kAbsent : t.list(axes)});
}

void reshape(Translation& t) {
  require(t.attributes.integer("axis", 0) == 0 && t.attributes.integer("num_axes", -1) == -1,
          "axis and num_axes are not supported");
  t.become("Reshape", {t.in(0), t.in(1)}, {integer("allowzero", 1)});
}

void slice(Translation& t) {
  for (const char* mask :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    require(t.attributes.integer(mask, 0) == 0, "{} is not supported", mask);
  }
  t.become("StridedSliceV2", t.inputs, {integer("python_bounds", 1)});
}

void split(Translation& t) {
  t.become("SplitV", {t.in(0), t.in(1)},
           {integer("axis", t.known_integer(2)), integer("allows_remainder", 1)});
}

void gather(Translation& t, int64_t axis) {
  require(t.attributes.integer("batch_dims", 0) == 0, "batch_dims is not supported");
  t.become("GatherV2", {t.in(0), t.in(1)}, {integer("axis", axis)});
}

void triangle(Translation& t) {
  t.become("Trilu", {t.in(0), t.list({t.attributes.integer("diagonal", 0)})},
           {integer("upper", t.op.type == "Triu")});
}

constexpr TranslatorEntry kTranslators[] = {
    {"Assign", [](Translation& t) { t.become("CastLike", {t.in(1), t.in(0)}); }},
    {"Identity", pass_on},
    {"TensorMove", pass_on},

    {"Empty", fill_with_zeros},
    {"Fill", [](Translation& t) { fill(t, t.in(0), t.in(1)); }},
    {"Gather", [](Translation& t) { gather(t, 0); }},
    {"GatherElements",
     [](Translation& t) {
       t.become("GatherElements", t.inputs, {integer("axis", t.attributes.integer("dim", 0))});
     }},
    {"GatherV2", [](Translation& t) { gather(t, t.known_integer(2)); }},
    {"Permute",
     [](Translation& t) {
       t.become("Transpose", t.inputs, {integers("perm", t.attributes.integers("order"))});
     }},
    {"Reshape", reshape},
    {"Shape", shape_of},
    {"SplitV", split},
    {"Squeeze", squeeze},
    {"StridedSliceV2", slice},
    {"Transpose",
     [](Translation& t) {
       require(t.known(1) != nullptr, "its input 1 must be a constant");
       t.become("Transpose", {t.in(0)}, {integers("perm", t.known(1)->integers())});
     }},
    {"Tril", triangle},
    {"Triu", triangle},
    {"Unsqueeze",
     [](Translation& t) {
       t.become("Unsqueeze", {t.in(0), t.list(t.attributes.integers("axes"))});
     }},
};

}  // namespace

Translators shape_translators() { return kTranslators; }

}  // namespace uncanny::graph::air
