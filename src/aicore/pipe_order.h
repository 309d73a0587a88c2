#pragma once

#include <array>
#include <string>
#include <vector>

#include "ascendc/uncanny/machine.h"

namespace uncanny::aicore {

using namespace AscendC::machine;

std::string describe(Site site);
const char* name_of(Pipe pipe);

/// Advances `clock` to all that `other` knows.
void join(Clock& clock, const Clock& other);

/// What an instruction is written in, and so the advice on mending it.
enum class Language : uint8_t { AscendC, Tiles };

/// Finds races between a core's pipes, which run at once on a card, by happens-before over blocks
/// of on-chip memory. It also finds reads of memory that was never written.
class PipeOrder {
 public:
  explicit PipeOrder(int64_t bytes);

  void reset();

  /// Starts an instruction. It follows all that the scalar unit has waited for.
  void issue(const char* name, Pipe pipe, Site site, Language language = Language::AscendC);

  /// Throws if the current instruction's access conflicts with one that it is not ordered after.
  void access(int64_t offset, int64_t bytes, bool writes);

  /// For bytes that another core has written. Races with that core are not found.
  void note_arrival(int64_t offset, int64_t bytes);

  /// Lets the current instruction have read unwritten memory.
  void excuse_unwritten() { has_read_ = false; }

  /// Throws if the current instruction has read nothing but unwritten memory.
  void retire() const;

  Clock signal(Pipe pipe) const;
  void await(Pipe pipe, const Clock& clock);

 private:
  struct Instruction {
    const char* name;
    Site site;
  };

  /// Instructions are numbered from 1, in program order.
  struct Shadow {
    uint32_t write = 0;
    Pipe writer = Pipe::Scalar;
    std::array<uint32_t, kPipes> reads{};
  };

  void follow(Pipe other, uint32_t instruction, bool other_writes, bool writes);

  std::vector<Shadow> shadows_;
  std::vector<Instruction> instructions_;
  std::array<Clock, kPipes> clocks_;
  Pipe pipe_ = Pipe::Scalar;
  Language language_ = Language::AscendC;
  bool has_read_ = false;
  bool has_read_data_ = false;
};

}  // namespace uncanny::aicore
