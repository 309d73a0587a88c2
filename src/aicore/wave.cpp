#include "aicore/wave.h"

#include <algorithm>
#include <optional>

#include "acl/error_codes/rt_error_codes.h"
#include "base/parallel.h"

namespace uncanny::aicore {
namespace {

constexpr int64_t kMostPolls = 1 << 26;

[[noreturn]] void report(const Core& core, const std::string& message) {
  fail(core.info.is_cube ? ACL_ERROR_RT_AICORE_EXCEPTION : ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
       "block {}{}: {}", core.info.block_index, core.info.is_cube ? " (cube)" : "", message);
}

class Wave {
 public:
  Wave(std::span<const std::unique_ptr<Core>> cores, size_t cores_per_block)
      : cores_(cores), cores_per_block_(cores_per_block) {
    for (size_t i = 0; i < cores.size(); ++i) {
      if (cores[i]->order() != nullptr) cores[i]->cross_flags.news = CrossNews(i, cores.size());
    }
  }

  void run() {
    for (int64_t phase = 0;; ++phase) {
      std::vector<Core*> ready;
      for (size_t i = 0; i < cores_.size(); ++i) {
        if (cores_[i]->has_ended() || !may_go_on(i)) continue;
        deliver_news(i);
        ready.push_back(cores_[i].get());
      }
      if (ready.empty()) break;
      check_not_all_polling(ready);
      for (Core* core : ready) core->cross_flags.phase = phase;
      parallel_each(std::ssize(ready), [&](int64_t i) { ready[i]->resume(); });
      for (const Core* core : ready) {
        if (!core->fault().empty()) report(*core, core->fault());
      }
      for (size_t i = 0; i < cores_.size(); ++i) deliver_parcels(i);
    }
    check_all_ended();
  }

 private:
  /// Whether a flag that `sender` sets in this mode is meant for `receiver`.
  bool signals(int mode, size_t sender, size_t receiver) const {
    const bool same_kind = cores_[sender]->info.is_cube == cores_[receiver]->info.is_cube;
    const bool same_block = sender / cores_per_block_ == receiver / cores_per_block_;
    if (mode == kToOwnKind) return same_kind;
    if (mode == kToOwnKindInBlock) return same_kind && same_block;
    return mode == kToAllCores || (!same_kind && same_block);
  }

  /// Some flags are awaited from only some of the cores that their mode covers.
  static bool takes_part(const CoreInfo& sender, const CrossFlags& flags) {
    if (flags.awaited == kSyncSomeFlag) return sender.block_index < flags.party;
    const int pair_flag = flags.awaited - CrossFlags::kFirstPairFlag;
    return pair_flag < 0 || sender.is_cube ||
           sender.sub_block == pair_flag / CrossFlags::kPairFlags;
  }

  void deliver_parcels(size_t sender) const {
    const auto block = cores_.subspan(sender - sender % cores_per_block_, cores_per_block_);
    for (const Parcel& parcel : cores_[sender]->outbox) {
      const auto receiver = std::ranges::find(block, parcel.core, [](const auto& core) {
        return core->info.is_cube ? kCubeCore : core->info.sub_block;
      });
      if (receiver == block.end()) {
        report(*cores_[sender],
               "it moves a tile to a core that its block does not have\n  mend: state "
               "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2)");
      }
      (*receiver)->receive(parcel);
    }
    cores_[sender]->outbox.clear();
  }

  /// A flag arrives when all that are meant to set it have done so.
  bool may_go_on(size_t position) const {
    const CrossFlags& flags = cores_[position]->cross_flags;
    if (flags.watched != nullptr) return *flags.watched == flags.expected;
    if (flags.awaited < 0) return true;
    int64_t arrived = 0;
    for (int mode = 0; mode < CrossFlags::kModes; ++mode) {
      std::optional<int64_t> fewest;
      for (size_t sender = 0; sender < cores_.size(); ++sender) {
        const int64_t sent = cores_[sender]->cross_flags.sent[mode][flags.awaited];
        if (takes_part(cores_[sender]->info, flags) && signals(mode, sender, position))
          fewest = std::min(sent, fewest.value_or(sent));
      }
      arrived += fewest.value_or(0);
    }
    return arrived > flags.received[flags.awaited];
  }

  /// Tells the checker what follows from the flag that a core is about to take. If the flag is used
  /// in several modes, its senders are not known, and nothing follows.
  void deliver_news(size_t position) const {
    CrossFlags& flags = cores_[position]->cross_flags;
    PipeOrder* order = cores_[position]->order();
    const int id = flags.awaited;
    if (order == nullptr || id < 0 || id == kSyncSomeFlag) return;
    std::vector<const CrossNews*> senders;
    std::optional<int> only_mode;
    for (int mode = 0; mode < CrossFlags::kModes; ++mode) {
      for (size_t sender = 0; sender < cores_.size(); ++sender) {
        const CrossFlags& theirs = cores_[sender]->cross_flags;
        if (theirs.sent[mode][id] == 0 || !signals(mode, sender, position)) continue;
        if (only_mode.value_or(mode) != mode) return;
        only_mode = mode;
        senders.push_back(&theirs.news);
      }
    }
    if (!only_mode) return;
    for (const CrossNews* sender : senders)
      flags.news.receive(*sender, *only_mode, id, flags.received[id]);
    order->await(Pipe::All, flags.news.of_own_pipes());
  }

  static void check_not_all_polling(const std::vector<Core*>& ready) {
    const auto is_polling = [&](const Core* core) {
      return core->polls() * std::ssize(ready) > kMostPolls;
    };
    if (!std::ranges::all_of(ready, is_polling)) return;
    report(*ready[0], uncanny::format("{}: deadlock: it reads one place in global memory over and "
                                      "over, and no core is left to change it\n"
                                      "  mend: check the value that the loop waits for",
                                      describe(ready[0]->site())));
  }

  void check_all_ended() const {
    const auto stuck = std::ranges::find_if_not(cores_, &Core::has_ended);
    if (stuck == cores_.end()) return;
    std::string others = "every other core is waiting too";
    if (const auto gone = std::ranges::find_if(cores_, &Core::has_ended); gone != cores_.end()) {
      others = uncanny::format("block {} has ended without sending it", (*gone)->info.block_index);
    }
    report(**stuck, uncanny::format("{}: deadlock: it waits for a signal from other cores, but {}\n"
                                    "  mend: every core must reach each SyncAll, each "
                                    "CrossCoreWaitFlag needs its CrossCoreSetFlag, and each IBWait "
                                    "its IBSet on a workspace that starts as zeros",
                                    describe((*stuck)->site()), others));
  }

  std::span<const std::unique_ptr<Core>> cores_;
  size_t cores_per_block_;
};

}  // namespace

void run_wave(std::span<const std::unique_ptr<Core>> cores, int64_t cores_per_block) {
  Wave(cores, cores_per_block).run();
}

}  // namespace uncanny::aicore
