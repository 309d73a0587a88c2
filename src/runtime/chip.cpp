#include "runtime/chip.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

namespace uncanny::runtime {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;
constexpr int64_t kGiB = 1024 * kMiB;

constexpr CoreBuffers kCoupledCore{256 * kKiB, kMiB, 64 * kKiB, 64 * kKiB, 256 * kKiB};
constexpr CoreBuffers k310BCore{248 * kKiB, kMiB, 64 * kKiB, 64 * kKiB, 128 * kKiB};
constexpr CoreBuffers k910BCore{192 * kKiB, 512 * kKiB, 64 * kKiB, 64 * kKiB, 128 * kKiB};
constexpr CoreBuffers k950Core{248 * kKiB, 512 * kKiB, 64 * kKiB, 64 * kKiB, 256 * kKiB};

using enum ChipFamily;

/// The first chip whose name starts with a family's name is that family's usual member.
constexpr auto kChips = std::to_array<Chip>({
    {"Ascend910B4", Ascend910B, 32 * kGiB, 20, 40, 96 * kMiB, k910BCore},
    {"Ascend910B4-1", Ascend910B, 64 * kGiB, 20, 40, 168 * kMiB, k910BCore},
    {"Ascend910B3", Ascend910B, 64 * kGiB, 20, 40, 192 * kMiB, k910BCore},
    {"Ascend910B2", Ascend910B, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910B2C", Ascend910B, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910B1", Ascend910B, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910_9391", Ascend910_93, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910_9392", Ascend910_93, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910_9381", Ascend910_93, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910_9382", Ascend910_93, 64 * kGiB, 24, 48, 192 * kMiB, k910BCore},
    {"Ascend910_9372", Ascend910_93, 64 * kGiB, 20, 40, 192 * kMiB, k910BCore},
    {"Ascend910_9362", Ascend910_93, 64 * kGiB, 20, 40, 168 * kMiB, k910BCore},
    {"Ascend910_9363", Ascend910_93, 64 * kGiB, 20, 40, 168 * kMiB, k910BCore},
    {"Ascend950PR", Ascend950, 128 * kGiB, 32, 64, 128 * kMiB, k950Core},
    {"Ascend950DT", Ascend950, 128 * kGiB, 32, 64, 128 * kMiB, k950Core},
    {"Ascend910A", Ascend910, 32 * kGiB, 32, 32, 32 * kMiB, kCoupledCore},
    {"Ascend910ProA", Ascend910, 32 * kGiB, 32, 32, 32 * kMiB, kCoupledCore},
    {"Ascend910PremiumA", Ascend910, 32 * kGiB, 32, 32, 32 * kMiB, kCoupledCore},
    {"Ascend910ProB", Ascend910, 32 * kGiB, 32, 32, 32 * kMiB, kCoupledCore},
    {"Ascend310P3", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P1", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P2", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P4", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P5", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P7", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310B4", Ascend310B, 8 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310B1", Ascend310B, 12 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310B2", Ascend310B, 12 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310B3", Ascend310B, 12 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310", Ascend310, 8 * kGiB, 2, 2, 8 * kMiB, kCoupledCore},
});

constexpr auto kFamilyNames =
    std::to_array<std::string_view>({"910b", "910_93", "950", "310p", "310b"});

std::string short_name(std::string_view name) {
  constexpr std::string_view kBrand = "ascend";
  const std::string lower = to_lower(name);
  return lower.starts_with(kBrand) ? lower.substr(kBrand.size()) : lower;
}

/// A 950 is sold in many grades, whose names end in a code of four characters: Ascend950PR_9599.
/// Clients take any code, so there is no list of them. Null if `name` has another form.
const Chip* find_grade_of_950(std::string_view name) {
  constexpr size_t kSuffixLength = 5;
  if (name.size() <= kSuffixLength) return nullptr;
  const std::string_view suffix = name.substr(name.size() - kSuffixLength);
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (!suffix.starts_with("_95") || !std::ranges::all_of(suffix.substr(1), is_alphanumeric)) {
    return nullptr;
  }
  const std::string wanted = short_name(name.substr(0, name.size() - kSuffixLength));
  const auto* model = std::ranges::find_if(kChips, [&](const Chip& known) {
    return known.family == Ascend950 && short_name(known.name) == wanted;
  });
  if (model == kChips.end()) return nullptr;

  static std::mutex mutex;
  static auto* grades = new std::map<std::string, Chip>;
  const std::scoped_lock lock(mutex);
  const auto [grade, is_new] = grades->try_emplace(std::string(model->name).append(suffix), *model);
  if (is_new) grade->second.name = grade->first;
  return &grade->second;
}

}  // namespace

// docs/internals/rules.md has the sources.
uint64_t Chip::usable_memory() const {
  if (family == Ascend910B) return (memory == 32 * kGiB ? 30208 : 62432) * kMiB;
  if (family == Ascend910_93) return 62740 * kMiB;
  return family == Ascend310P ? memory - 1848 * kMiB : memory;
}

std::span<const Chip> known_chips() { return kChips; }

const Chip* find_chip(std::string_view name) {
  const std::string wanted = short_name(name);
  bool is_family = false;
  for (const std::string_view family : kFamilyNames) is_family |= family == wanted;
  for (const Chip& known : kChips) {
    const std::string candidate = short_name(known.name);
    if (is_family ? candidate.starts_with(wanted) : candidate == wanted) return &known;
  }
  return find_grade_of_950(name);
}

const Chip& chip_named(std::string_view name, std::string_view argument) {
  if (const Chip* found = find_chip(name)) return *found;
  std::string names;
  for (const Chip& known : kChips) append_item(names, known.name);
  refuse("{} must be one of {}, or a 950 with its code, such as Ascend950PR_9599, but is \"{}\"",
         argument, names, name);
}

const Chip& chip() {
  static const Chip* chosen =
      &chip_named(text_setting("UNCANNY_SOC").value_or("Ascend910B4"), "UNCANNY_SOC");
  return *chosen;
}

}  // namespace uncanny::runtime
