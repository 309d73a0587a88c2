#include "ops/core/plan.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/integer_math.h"
#include "base/scratch.h"
#include "ops/core/arena_layout.h"
#include "runtime/interruption.h"

namespace uncanny::ops {
namespace {

/// The operands that are searched for the rivals of one shortcut. In a model with many outputs, a
/// search without a limit would cover the whole plan for each of them.
constexpr size_t kMostRivalsSought = 256;

thread_local Plan* current_plan = nullptr;

bool contains(const std::vector<int>& slots, int slot) {
  return std::ranges::binary_search(slots, slot);
}

void sort_and_deduplicate(std::vector<int>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

void require_lengths(std::string_view name, const Dims& shape) {
  require(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }),
          "{} cannot have the negative lengths in {}", name, shape);
}

/// For each argument, whether it may share bytes with another.
std::vector<bool> find_aliased(std::span<const Plan::Argument> arguments,
                               std::span<void* const> addresses) {
  struct Range {
    intptr_t low, high;
    size_t argument;
  };
  std::vector<Range> ranges;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto base = reinterpret_cast<intptr_t>(addresses[i]);
    const Extent& extent = arguments[i].extent;
    if (extent.low != extent.high) ranges.push_back({base + extent.low, base + extent.high, i});
  }
  std::ranges::sort(ranges, {}, &Range::low);
  std::vector<bool> is_aliased(arguments.size());
  const Range* furthest = nullptr;
  for (const Range& range : ranges) {
    if (furthest && range.low < furthest->high) {
      is_aliased[range.argument] = is_aliased[furthest->argument] = true;
    }
    if (!furthest || range.high > furthest->high) furthest = &range;
  }
  return is_aliased;
}

}  // namespace

Plan::Scope::Scope(Plan& plan) : outer_(std::exchange(current_plan, &plan)) {}

Plan::Scope::~Scope() { current_plan = outer_; }

Plan& Plan::current() {
  if (current_plan == nullptr) internal_error("an operator was called outside planning");
  return *current_plan;
}

Tensor Plan::add_argument(std::string_view name, DType dtype, const Dims& shape,
                          const Dims& strides) {
  require_lengths(name, shape);
  const Tensor view{static_cast<int>(slots_.size()), dtype, 0, shape, strides};
  slots_.push_back({.argument = static_cast<int>(arguments_.size())});
  arguments_.push_back({name, view, extent_of(view)});
  return view;
}

Tensor Plan::add_temporary(const Dims& shape, DType dtype) {
  require_lengths("a result", shape);
  const Tensor view{static_cast<int>(slots_.size()), dtype, 0, shape, contiguous_strides(shape)};
  slots_.push_back({.bytes = extent_of(view).high});
  return view;
}

Tensor Plan::add_constant(const void* data, const Dims& shape, DType dtype) {
  const Tensor view = add_temporary(shape, dtype);
  Slot& slot = slots_.back();
  slot.constant = std::make_unique_for_overwrite<std::byte[]>(slot.bytes);
  if (slot.bytes > 0) std::memcpy(slot.constant.get(), data, slot.bytes);
  return view;
}

void Plan::note_uses(Operands tensors, bool writes, std::vector<int>& slots) {
  slots.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    slots.push_back(tensor.slot);
    Slot& slot = slots_[tensor.slot];
    if (slot.first_use < 0) slot.first_use = step_count();
    slot.last_use = step_count();
    if (writes) slot.last_write = step_count();
    if (slot.argument < 0) continue;
    Argument& argument = arguments_[slot.argument];
    argument.is_read |= !writes && !argument.is_written;
    argument.is_written |= writes;
  }
  sort_and_deduplicate(slots);
}

void Plan::add_step(Operands reads, Operands writes, StepBody body) {
  Step step{.closure = {body.closure, body.destroy}, .run = body.run, .adjustments = adjustments};
  const auto has_elements = [](const Tensor& tensor) {
    return tensor.defined() && tensor.numel() > 0;
  };
  if (!writes.empty() && std::ranges::none_of(writes, has_elements)) return;
  note_uses(reads, false, step.reads);
  note_uses(writes, true, step.writes);
  steps_.push_back(std::move(step));
}

void Plan::offer_in_place(const Tensor& value, const Tensor& target) {
  Slot& slot = slots_[value.slot];
  const int argument = slots_[target.slot].argument;
  const bool is_whole_temporary = slot.argument < 0 && !slot.constant && slot.shortcut < 0 &&
                                  slot.bytes > 0 && value.is_contiguous() &&
                                  slot.bytes == value.numel() * size_of(value.dtype);
  if (!is_whole_temporary || argument < 0 || target.dtype != value.dtype ||
      target.numel() != value.numel() || !target.is_contiguous()) {
    return;
  }
  slot.shortcut = static_cast<int>(shortcuts_.size());
  steps_.back().copies_slot = value.slot;
  shortcuts_.push_back({value.slot, argument, target.offset, step_count() - 1});
}

std::string_view Plan::name_of(int slot) const {
  if (slot < 0) return "a tensor that was left out";
  return slots_[slot].argument < 0 ? "an operand" : arguments_[slots_[slot].argument].name;
}

void Plan::find_rivals(Shortcut& shortcut) const {
  const Slot& own = slots_[shortcut.slot];
  // A later write would change the target too. A target is its own rival, which rules that out.
  if (own.last_write > shortcut.copy_step) shortcut.rivals.push_back(shortcut.target);
  size_t sought = 0;
  for (int position = own.first_use; position <= own.last_use; ++position) {
    if (position == shortcut.copy_step) continue;
    sought += 1 + steps_[position].reads.size() + steps_[position].writes.size();
    if (sought > kMostRivalsSought) {
      const Slot& target = slots_[arguments_[shortcut.target].view.slot];
      if (target.first_use != target.last_use) shortcut.rivals.push_back(shortcut.target);
      shortcut.all_are_rivals = true;
      break;
    }
    for (const auto* used : {&steps_[position].reads, &steps_[position].writes}) {
      for (const int index : *used) {
        const Slot& slot = slots_[index];
        if (slot.argument >= 0) shortcut.rivals.push_back(slot.argument);
        if (slot.shortcut >= 0 && index != shortcut.slot) {
          shortcut.rivals.push_back(shortcuts_[slot.shortcut].target);
        }
      }
    }
  }
  sort_and_deduplicate(shortcut.rivals);
}

void Plan::lay_out_arena() {
  std::vector<ArenaBlock> blocks;
  for (Slot& slot : slots_) {
    const bool in_arena = slot.argument < 0 && !slot.constant && slot.shortcut < 0;
    if (!in_arena || slot.first_use < 0) continue;
    blocks.push_back({slot.bytes, slot.first_use, slot.last_use, &slot.arena_offset});
  }
  arena_bytes_ = lay_out(blocks);
}

int64_t Plan::constant_bytes() const {
  int64_t bytes = 0;
  for (const Slot& slot : slots_) bytes += slot.constant ? slot.bytes : 0;
  return bytes;
}

void Plan::finish() {
  nodes_ = {};
  places = {};
  for (Shortcut& shortcut : shortcuts_) find_rivals(shortcut);
  lay_out_arena();
}

bool Plan::is_safe(const Shortcut& shortcut, std::span<void* const> addresses) const {
  const Extent written{shortcut.target_offset,
                       shortcut.target_offset + slots_[shortcut.slot].bytes};
  return std::ranges::none_of(shortcut.rivals, [&](int rival) {
    return may_overlap(addresses[shortcut.target], written, addresses[rival],
                       arguments_[rival].extent);
  });
}

int64_t Plan::find_detours(std::span<void* const> addresses, int64_t* detours) const {
  int64_t bytes = 0;
  const std::vector<bool> is_aliased = std::ranges::any_of(shortcuts_, &Shortcut::all_are_rivals)
                                           ? find_aliased(arguments_, addresses)
                                           : std::vector<bool>();
  for (int64_t i = 0; i < std::ssize(shortcuts_); ++i) {
    const bool meets_any = shortcuts_[i].all_are_rivals && is_aliased[shortcuts_[i].target];
    detours[i] = !meets_any && is_safe(shortcuts_[i], addresses) ? -1 : bytes;
    if (detours[i] >= 0) bytes += round_up(slots_[shortcuts_[i].slot].bytes, kArenaAlignment);
  }
  return bytes;
}

void Plan::place_slots(std::span<void* const> addresses, const int64_t* detours, std::byte* arena,
                       std::byte* detour_memory, std::byte** slot_addresses) const {
  for (int64_t i = 0; i < std::ssize(slots_); ++i) {
    const Slot& slot = slots_[i];
    if (slot.argument >= 0) {
      slot_addresses[i] = static_cast<std::byte*>(addresses[slot.argument]);
    } else {
      slot_addresses[i] = slot.constant ? slot.constant.get() : arena + slot.arena_offset;
    }
  }
  for (int64_t i = 0; i < std::ssize(shortcuts_); ++i) {
    const Shortcut& shortcut = shortcuts_[i];
    slot_addresses[shortcut.slot] =
        detours[i] >= 0
            ? detour_memory + detours[i]
            : static_cast<std::byte*>(addresses[shortcut.target]) + shortcut.target_offset;
  }
}

void Plan::run(std::span<void* const> addresses, ShapeSink report_shape, void* arena) const {
  const ScratchBlock own_arena(arena == nullptr ? arena_bytes_ : 0);
  if (arena == nullptr) arena = own_arena.data();
  const Scratch<std::byte*> slot_addresses(std::ssize(slots_));
  const Scratch<int64_t> detours(std::ssize(shortcuts_));
  const Scratch<std::byte> detour_memory(find_detours(addresses, detours.data()));
  place_slots(addresses, detours.data(), static_cast<std::byte*>(arena), detour_memory.data(),
              slot_addresses.data());

  const PlanRun run{*this, slot_addresses.data(), report_shape};
  for (const Step& step : steps_) {
    if (is_needed(step, detours.data())) run_step(step, run);
  }
}

void run_step(const Step& step, const PlanRun& run) {
  runtime::interruption_point();
  const kernels::Adjustments::Scope sizes(step.adjustments);
  step.run(step.closure.get(), Frame(step, run));
}

bool may_overlap(const void* a, const Extent& a_extent, const void* b, const Extent& b_extent) {
  if (a_extent.low == a_extent.high || b_extent.low == b_extent.high) return false;
  const int64_t distance = reinterpret_cast<intptr_t>(b) - reinterpret_cast<intptr_t>(a);
  return a_extent.low < distance + b_extent.high && distance + b_extent.low < a_extent.high;
}

void* Frame::address(const Tensor& tensor, bool writes, int64_t element_size) const {
  if (!tensor.defined()) return nullptr;
  if (!contains(step_.writes, tensor.slot) && (writes || !contains(step_.reads, tensor.slot))) {
    internal_error("a step used a tensor that it did not declare");
  }
  if (element_size != 0 && element_size != size_of(tensor.dtype)) {
    internal_error("a step used a tensor as the wrong type");
  }
  std::byte* base = run_.addresses[tensor.slot];
  return base == nullptr ? nullptr : base + tensor.offset;
}

void Frame::report_shape(const Tensor& output, const Dims& shape) const {
  const int argument = run_.plan.slots_[output.slot].argument;
  if (argument < 0) internal_error("only an argument's shape can be reported");
  run_.report_shape(argument, shape);
}

Tensor empty(const Dims& shape, DType dtype) { return Plan::current().add_temporary(shape, dtype); }

Tensor constant(const void* data, const Dims& shape, DType dtype) {
  return Plan::current().add_constant(data, shape, dtype);
}

void add_step(Operands reads, Operands writes, StepBody body) {
  Plan::current().add_step(reads, writes, body);
}

std::string_view name_of(const Tensor& tensor) {
  return current_plan == nullptr ? "a tensor" : current_plan->name_of(tensor.slot);
}

}  // namespace uncanny::ops
