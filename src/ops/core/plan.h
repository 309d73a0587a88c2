// The record of what operators will do. Only those who run operators need this header.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "kernels/tuning.h"
#include "ops/core/node.h"
#include "ops/core/number_formats.h"
#include "ops/core/places.h"
#include "ops/core/step.h"

namespace uncanny::ops {

struct Step {
  std::vector<int> reads;  ///< Slots.
  std::vector<int> writes;
  std::unique_ptr<void, void (*)(void*)> closure;
  void (*run)(const void* closure, const Frame& frame);
  int copies_slot = -1;  ///< The temporary that this step only copies out, if that is all it does.
  kernels::Adjustments adjustments;
};

/// Receives the shape of an output that depends on values, with the argument's position.
using ShapeSink = FunctionRef<void(int argument, const Dims& shape)>;

/// A list of steps over slots of memory. It holds no addresses: they are given to each run, and
/// aliasing is judged then. Once finished it is immutable, and any number of threads may run it.
class Plan {
 public:
  /// Makes a plan the one that operators on this thread add to.
  class Scope {
   public:
    explicit Scope(Plan& plan);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Plan* outer_;
  };

  struct Argument {
    std::string_view name;
    Tensor view;
    Extent extent;
    bool is_read = false;  ///< Before any step has written to it.
    bool is_written = false;
  };

  static Plan& current();

  /// Declares memory that the caller of `run` supplies. The name must outlive the plan.
  Tensor add_argument(std::string_view name, DType dtype, const Dims& shape, const Dims& strides);
  Tensor add_temporary(const Dims& shape, DType dtype);
  Tensor add_constant(const void* data, const Dims& shape, DType dtype);
  void add_step(Operands reads, Operands writes, StepBody body);

  /// Says that the last step only copies `value` to `target`. Where it is safe, a run skips that
  /// step and has `value` computed in the target's memory.
  void offer_in_place(const Tensor& value, const Tensor& target);

  /// Expression nodes live until `finish`.
  Node& add_node() { return nodes_.emplace_back(); }

  int step_count() const { return static_cast<int>(steps_.size()); }
  int last_write(int slot) const { return slots_[slot].last_write; }
  std::string_view name_of(int slot) const;

  /// Says that no step overwrites what an earlier one has written to this slot.
  void write_in_parts(int slot) { slots_[slot].is_written_in_parts = true; }
  bool is_overwritten_since(int slot, int step) const {
    return last_write(slot) >= step && !slots_[slot].is_written_in_parts;
  }

  /// Lays out the temporaries. Nothing may be added afterwards.
  void finish();

  const std::vector<Argument>& arguments() const { return arguments_; }

  /// The memory that the temporaries share.
  int64_t arena_bytes() const { return arena_bytes_; }

  /// The memory that its tables hold for as long as it lives.
  int64_t constant_bytes() const;

  /// Runs every step on the calling thread and the pool. `addresses` has each argument's element
  /// at position zero. `arena` is `arena_bytes` long, or null to use the thread's scratch memory.
  void run(std::span<void* const> addresses, ShapeSink report_shape, void* arena = nullptr) const;

  Places places;
  NumberFormats formats;
  kernels::Adjustments adjustments;  ///< For the steps that are added from now on.

 private:
  friend class Frame;
  friend class LinkedPlans;

  struct Slot {
    int argument = -1;
    int64_t bytes = 0;
    int64_t arena_offset = 0;
    std::unique_ptr<std::byte[]> constant;
    int first_use = -1;  ///< Steps.
    int last_use = -1;
    int last_write = -1;
    int shortcut = -1;  ///< Its position in `shortcuts_`.
    bool is_written_in_parts = false;
  };

  /// A temporary that may live in the argument that it is copied to.
  struct Shortcut {
    int slot;
    int target;  ///< An argument.
    int64_t target_offset;
    int copy_step;
    std::vector<int> rivals;      ///< Arguments in use meanwhile, which it must not overlap.
    bool all_are_rivals = false;  ///< It lives too long to list them.
  };

  void note_uses(Operands tensors, bool writes, std::vector<int>& slots);
  void find_rivals(Shortcut& shortcut) const;
  void lay_out_arena();
  bool is_safe(const Shortcut& shortcut, std::span<void* const> addresses) const;

  /// A shortcut that aliasing rules out needs memory of its own after all. Gives each its offset
  /// there, or -1, and returns the size of that memory.
  int64_t find_detours(std::span<void* const> addresses, int64_t* detours) const;
  void place_slots(std::span<void* const> addresses, const int64_t* detours, std::byte* arena,
                   std::byte* detour_memory, std::byte** slot_addresses) const;
  bool is_needed(const Step& step, const int64_t* detours) const {
    return step.copies_slot < 0 || detours[slots_[step.copies_slot].shortcut] >= 0;
  }

  std::vector<Slot> slots_;
  std::vector<Argument> arguments_;
  std::vector<Step> steps_;
  std::vector<Shortcut> shortcuts_;
  std::deque<Node> nodes_;
  int64_t arena_bytes_ = 0;
};

/// The state of one run.
struct PlanRun {
  const Plan& plan;
  std::byte* const* addresses;  ///< By slot.
  ShapeSink report_shape;
};

void run_step(const Step& step, const PlanRun& run);

/// Whether two views, given by their elements at position zero, may share bytes.
bool may_overlap(const void* a, const Extent& a_extent, const void* b, const Extent& b_extent);

}  // namespace uncanny::ops
