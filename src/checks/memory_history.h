// How one device's memory has grown and shrunk, and what filled it at its peak.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runtime/task.h"

namespace uncanny::checks {

class MemoryHistory {
 public:
  /// A new tensor takes the place of one that it lies in.
  void add_tensor(runtime::Extent extent);
  void remove_tensors(runtime::Extent extent);

  /// The first task to write a tensor says what it is.
  void written(const runtime::Region& region, std::string_view task, std::string_view line);

  /// Whether a peak has risen. `reserved` is all that the process holds on the device.
  bool measure(uint64_t reserved, std::string_view line);

  /// Adds the last measurement to the timeline.
  void advance();

  nlohmann::json describe();

 private:
  struct Tensor {
    uint64_t bytes = 0;
    int64_t age = 0;  ///< Greater for earlier tensors. It breaks ties, as addresses vary by run.
    std::string maker;
    Dims shape;
    std::string_view line;
  };

  struct Level {
    uint64_t reserved = 0;
    uint64_t in_tensors = 0;

    Level highest_with(const Level& other) const;
  };

  std::map<uintptr_t, Tensor>::iterator holder_of(uintptr_t address);
  void note_largest();

  std::map<uintptr_t, Tensor> tensors_;
  std::set<std::tuple<uint64_t, int64_t, uintptr_t>, std::greater<>> by_size_;
  int64_t next_age_ = 0;
  Level now_;
  Level peak_;
  std::string_view peak_line_;
  std::optional<std::string_view> overdrawn_line_;
  bool is_at_peak_ = false;  ///< Until a tensor goes, `largest_` is still to be listed.
  std::vector<Tensor> largest_;

  std::vector<Level> timeline_;  ///< The highest levels in each run of launches.
  uint64_t launches_ = 0;
  uint64_t launches_per_point_ = 1;
};

}  // namespace uncanny::checks
