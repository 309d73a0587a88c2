// The SIMT threads of one call on a vector core.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "ascendc/uncanny/simt/machine.h"
#include "base/function_ref.h"

namespace uncanny::aicore {

using namespace AscendC::machine;

class Core;

/// Threads run one after another on one stack. Only when a thread has to wait does it keep that
/// stack, and those after it get another.
class Threads {
 public:
  using Shape = std::array<uint32_t, 3>;

  Threads(Core& core, Shape shape, FunctionRef<void()> body, Site site);
  ~Threads();

  /// Returns when all have ended.
  void run();

  const Shape& shape() const { return shape_; }

  // The rest is called by the thread that is running.
  uint32_t number() const;
  void enter(Progress& progress, uint32_t launch_bound);
  void leave(Progress& progress);
  void wait_at_barrier(Site site);
  uint64_t join_warp(const WarpCall& call, Site site);
  void check_access(const void* address, int64_t bytes, bool writes);
  void check_access(const void* address, int64_t bytes, bool writes, bool is_atomic, Site site);

  struct Runner;

 private:
  using Warp = std::span<Runner*>;

  void start_runner();
  void run_unstarted();
  void resume(Runner& runner);
  Warp warp_of(uint32_t thread);
  void settle(Warp warp);
  void complete_earliest(Warp warp);
  void open_barrier();
  void yield_if_polling(const void* address, bool writes, bool is_local, Site site);

  Core& core_;
  Shape shape_;
  uint32_t count_;
  FunctionRef<void()> body_;
  Site site_;
  std::vector<std::unique_ptr<Runner>> runners_;
  std::vector<Runner*> idle_;
  std::vector<Runner*> waiting_;  ///< By thread. Null for one that has ended, or not yet started.
  Runner* running_ = nullptr;
  uint32_t started_ = 0;
  uint32_t start_limit_ = 0;
  const void* last_read_ = nullptr;
  int64_t polls_ = 0;
};

}  // namespace uncanny::aicore
