// Makes MindSpore order a graph's kernels as it does on a card's host, whatever this host's size.
//
// MindSpore launches them in their compiled order only if it has two or more "actor" threads, and
// it gives 18% of the host's cores to those (ComputeThreadNums, GraphScheduler::Initialize). With
// one, each kernel starts when its inputs exist: an optimiser may then overwrite a weight that a
// gradient has yet to read, and inlined branches cannot run. None of its settings gives it more
// such threads than cores, so a few calls between its own libraries are redirected, in memory.
#pragma once

namespace uncanny::abi::mindspore {

/// The fewest with which MindSpore takes two actor threads by itself.
constexpr unsigned kCoresForOrderedLaunches = 12;

/// Call it once, before MindSpore starts its pool. Throws if this release lacks the calls.
void add_actor_threads();

/// Call it once, after `add_actor_threads`. Only speed depends on it, so a release that lacks the
/// calls is no error.
void let_idle_threads_sleep();

}  // namespace uncanny::abi::mindspore
