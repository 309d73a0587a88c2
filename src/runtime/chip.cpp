#include "runtime/chip.h"

#include <array>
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
    {"Ascend950PR", Ascend950, 128 * kGiB, 32, 64, 128 * kMiB, k950Core},
    {"Ascend910A", Ascend910, 32 * kGiB, 32, 32, 32 * kMiB, kCoupledCore},
    {"Ascend310P3", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310P1", Ascend310P, 21525 * kMiB, 8, 7, 16 * kMiB, kCoupledCore},
    {"Ascend310B4", Ascend310B, 8 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310B1", Ascend310B, 12 * kGiB, 1, 1, 4 * kMiB, k310BCore},
    {"Ascend310", Ascend310, 8 * kGiB, 2, 2, 8 * kMiB, kCoupledCore},
});

constexpr auto kFamilyNames =
    std::to_array<std::string_view>({"910b", "910_93", "950", "310p", "310b"});

std::string short_name(std::string_view name) {
  constexpr std::string_view kBrand = "ascend";
  const std::string lower = to_lower(name);
  return lower.starts_with(kBrand) ? lower.substr(kBrand.size()) : lower;
}

}  // namespace

// docs/settings.md has the sources.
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
  return nullptr;
}

const Chip& chip_named(std::string_view name, std::string_view argument) {
  if (const Chip* found = find_chip(name)) return *found;
  std::string names;
  for (const Chip& known : kChips) append_item(names, known.name);
  refuse("{} must be one of {}, but is \"{}\"", argument, names, name);
}

const Chip& chip() {
  static const Chip* chosen =
      &chip_named(text_setting("UNCANNY_SOC").value_or("Ascend910B4"), "UNCANNY_SOC");
  return *chosen;
}

}  // namespace uncanny::runtime
