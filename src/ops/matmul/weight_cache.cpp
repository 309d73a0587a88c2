#include "ops/matmul/weight_cache.h"

#include <atomic>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/scratch.h"
#include "base/settings.h"
#include "ops/core/plan.h"
#include "runtime/locked.h"
#include "runtime/pages.h"
#include "runtime/write_tracking.h"

namespace uncanny::ops {
namespace {

/// Smaller operands are rearranged in less time than it takes to keep track of them.
constexpr int64_t kLeastFloats = 8192;

constexpr size_t kMostEntries = 4096;

/// An entry that none of this many look-ups wanted makes way for others. Evicting the least recent
/// instead would never hit on a model that is larger than the budget.
constexpr uint64_t kIdleLookups = 2 * kMostEntries;

uint64_t budget_bytes() {
  static const uint64_t bytes = size_setting("UNCANNY_WEIGHT_CACHE").value_or(uint64_t{1} << 30);
  return bytes;
}

struct Key {
  const void* first;
  DType dtype;
  Dims shape;
  Dims strides;
  CachedWeights::Use use;
  uint64_t bytes;

  friend bool operator==(const Key&, const Key&) = default;
};

struct HashOfAddress {
  size_t operator()(const Key& key) const { return std::hash<const void*>{}(key.first); }
};

std::atomic<uint64_t> kept_bytes = 0;

/// Memory that counts against the budget for as long as it lives.
class Copy {
 public:
  explicit Copy(uint64_t bytes) : bytes_(bytes), pages_(bytes, runtime::Pages::Use::Memory) {
    kept_bytes += bytes_;
  }
  ~Copy() { kept_bytes -= bytes_; }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;

  float* data() const { return reinterpret_cast<float*>(pages_.data()); }

 private:
  uint64_t bytes_;
  runtime::Pages pages_;
};

/// Null if memory is short.
std::shared_ptr<float> allocate(uint64_t bytes) try {
  const auto copy = std::make_shared<Copy>(bytes);
  return {copy, copy->data()};
} catch (const Error&) {
  return nullptr;
}

struct Entry {
  /// Only a hint while the weights have been seen just once. After that it owns the copy, which so
  /// goes back to the host when the weights are freed.
  std::shared_ptr<const runtime::WriteWatch> watch;
  std::weak_ptr<const float> copy;
  uint64_t last_lookup = 0;
};

/// Entries leave through `dropped`, which must outlive the lock: ending a watch takes another.
struct Cache {
  /// An entry without a watch if the weights are new.
  Entry look_up(const Key& key) {
    ++lookups;
    const auto found = entries.find(key);
    if (found == entries.end()) return {};
    found->second.last_lookup = lookups;
    return found->second;
  }

  /// Drops what has changed, and what is idle if room is short. Returns whether there is room.
  bool make_room(uint64_t wanted, std::vector<Entry>& dropped) {
    uint64_t leaving = 0;
    const auto has_room = [&] {
      return kept_bytes + wanted <= budget_bytes() + leaving && entries.size() < kMostEntries;
    };
    for (auto each = entries.begin(); each != entries.end();) {
      auto& [key, entry] = *each;
      if (!entry.watch->ended() && (has_room() || lookups - entry.last_lookup < kIdleLookups)) {
        ++each;
        continue;
      }
      if (!entry.copy.expired()) leaving += key.bytes;
      dropped.push_back(std::move(entry));
      each = entries.erase(each);
    }
    return has_room();
  }

  void put(const Key& key, Entry entry, std::vector<Entry>& dropped) {
    entry.last_lookup = lookups;
    dropped.push_back(std::exchange(entries[key], std::move(entry)));
  }

  std::unordered_map<Key, Entry, HashOfAddress> entries;
  uint64_t lookups = 0;
};

using LockedCache = runtime::Locked<Cache>;

}  // namespace

CachedWeights::CachedWeights(const Tensor& weights, Use use, int64_t floats, bool may_keep)
    : weights_(weights), use_(use), floats_(floats) {
  const bool computed_here = Plan::current().last_write(weights.slot) >= 0;
  const bool fits = floats * sizeof(float) <= budget_bytes();
  may_keep_ = may_keep && !computed_here && fits && floats >= kLeastFloats;
}

std::shared_ptr<const float> CachedWeights::find(const Frame& frame,
                                                 FunctionRef<void(float*)> fill) const {
  if (!may_keep_) return nullptr;
  const Key key{frame.in(weights_), weights_.dtype, weights_.shape,
                weights_.strides,   use_,           floats_ * sizeof(float)};
  const Entry entry = LockedCache()->look_up(key);
  if (auto copy = entry.copy.lock(); copy && entry.watch->unchanged()) return copy;

  const auto [low, high] = extent_of(weights_);
  const void* first = static_cast<const char*>(key.first) + low;
  const bool seen_before = entry.watch != nullptr && !entry.watch->ended();
  std::vector<Entry> dropped;
  if (!LockedCache()->make_room(seen_before ? key.bytes : 0, dropped)) return nullptr;
  dropped.clear();
  if (!seen_before) {
    const auto hint = runtime::WriteWatch::start_hint(first, high - low);
    if (hint != nullptr) LockedCache()->put(key, {hint}, dropped);
    return nullptr;
  }
  const std::shared_ptr<float> copy = allocate(key.bytes);
  const auto watch = copy ? runtime::WriteWatch::start(first, high - low, copy) : nullptr;
  if (watch == nullptr) return nullptr;
  fill(copy.get());
  LockedCache()->put(key, {watch, copy}, dropped);
  log(LogLevel::Info, "keeping {} of rearranged weights for {}", format_bytes(key.bytes), weights_);
  return copy;
}

void CachedWeights::use(const Frame& frame, FunctionRef<void(float*)> fill,
                        FunctionRef<void(const float*)> body) const {
  if (const auto kept = find(frame, fill)) return body(kept.get());
  const Scratch<float> own(floats_);
  fill(own.data());
  body(own.data());
}

}  // namespace uncanny::ops
