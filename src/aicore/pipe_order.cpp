#include "aicore/pipe_order.h"

#include <algorithm>

#include "base/error.h"

namespace uncanny::aicore {
namespace {

constexpr int64_t kShadowed = 32;

constexpr std::array kEachPipe = {Pipe::Scalar, Pipe::Vector, Pipe::Cube, Pipe::Mte1,
                                  Pipe::Mte2,   Pipe::Mte3,   Pipe::Fix};
static_assert(kEachPipe.size() == kPipes);

size_t index_of(Pipe pipe) { return static_cast<size_t>(pipe); }

std::string how_to_order(Pipe earlier, Pipe later, Language language) {
  if (language == Language::Tiles) {
    return format("put set_flag and wait_flag with (PIPE_{}, PIPE_{}, an event)", name_of(earlier),
                  name_of(later));
  }
  return format(
      "pass the tensor through a queue (EnQue and DeQue, FreeTensor and AllocTensor), or put "
      "SetFlag and WaitFlag with HardEvent::{}_{}",
      name_of(earlier), name_of(later));
}

}  // namespace

void join(Clock& clock, const Clock& other) {
  for (int pipe = 0; pipe < kPipes; ++pipe)
    clock.done[pipe] = std::max(clock.done[pipe], other.done[pipe]);
}

std::string describe(Site site) { return format("{}:{}", site.file, site.line); }

const char* name_of(Pipe pipe) {
  constexpr std::array kNames = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
  return kNames.at(index_of(pipe));
}

PipeOrder::PipeOrder(int64_t bytes) : shadows_(bytes / kShadowed) {}

void PipeOrder::reset() {
  std::ranges::fill(shadows_, Shadow{});
  instructions_.clear();
  clocks_ = {};
}

void PipeOrder::issue(const char* name, Pipe pipe, Site site, Language language) {
  // The scalar unit is never a party to a race, so its many accesses need no record each.
  if (pipe != Pipe::Scalar || instructions_.empty()) instructions_.push_back({name, site});
  pipe_ = pipe;
  language_ = language;
  has_read_ = has_read_data_ = false;
  Clock& clock = clocks_[index_of(pipe)];
  join(clock, clocks_[index_of(Pipe::Scalar)]);
  clock.done[index_of(pipe)] = instructions_.size();
}

void PipeOrder::follow(Pipe other, uint32_t instruction, bool other_writes, bool writes) {
  uint32_t& known = clocks_[index_of(pipe_)].done[index_of(other)];
  if (instruction <= known || other == Pipe::Scalar) return;
  // The compiler makes GetValue and SetValue wait for whatever they depend on.
  if (pipe_ == Pipe::Scalar) {
    join(clocks_[index_of(pipe_)], clocks_[index_of(other)]);
    return;
  }
  const Instruction& earlier = instructions_[instruction - 1];
  refuse(
      "race between pipes: pipe {} {} local memory that {} at {} {} on pipe {}, and nothing orders "
      "the two\n"
      "  mend: {} between them",
      name_of(pipe_), writes ? "writes" : "reads", earlier.name, describe(earlier.site),
      other_writes ? "writes" : "reads", name_of(other), how_to_order(other, pipe_, language_));
}

void PipeOrder::access(int64_t offset, int64_t bytes, bool writes) {
  const auto now = static_cast<uint32_t>(instructions_.size());
  for (int64_t block = offset / kShadowed; block * kShadowed < offset + bytes; ++block) {
    Shadow& shadow = shadows_[block];
    follow(shadow.writer, shadow.write, true, writes);
    if (writes) {
      for (const Pipe pipe : kEachPipe) follow(pipe, shadow.reads[index_of(pipe)], false, true);
      shadow = {now, pipe_};
    } else {
      shadow.reads[index_of(pipe_)] = now;
      has_read_data_ = has_read_data_ || shadow.write != 0;
    }
  }
  has_read_ = has_read_ || !writes;
}

void PipeOrder::note_arrival(int64_t offset, int64_t bytes) {
  for (int64_t block = offset / kShadowed; block * kShadowed < offset + bytes; ++block)
    shadows_[block] = {1, Pipe::Scalar};
}

void PipeOrder::retire() const {
  // Correct kernels compute on the padding after a tail, so only a wholly unwritten read counts.
  require(!has_read_ || has_read_data_,
          "it reads local memory that nothing has written\n  mend: copy data in, or {} a "
          "value, first",
          language_ == Language::Tiles ? "TEXPANDS" : "Duplicate");
}

Clock PipeOrder::signal(Pipe pipe) const {
  Clock clock = clocks_[index_of(Pipe::Scalar)];
  for (int other = 0; other < kPipes; ++other) {
    if (pipe == Pipe::All || other == static_cast<int>(pipe)) join(clock, clocks_[other]);
  }
  return clock;
}

void PipeOrder::await(Pipe pipe, const Clock& clock) {
  join(clocks_[index_of(pipe == Pipe::All ? Pipe::Scalar : pipe)], clock);
}

}  // namespace uncanny::aicore
