#include "media/rules.h"

#include <algorithm>

#include "base/error.h"
#include "base/integer_math.h"
#include "base/text.h"
#include "media/memory.h"
#include "ops/rules/breach.h"
#include "runtime/chip.h"
#include "runtime/notice.h"

namespace uncanny::media {
namespace {

constexpr int64_t kRowMultiple = 16;
constexpr int64_t kLeastRowBytes = 32;
constexpr Size kMostStrides{4 * kPictureSizes.most.width, kPictureSizes.most.height};

ChipRules rules_of(runtime::ChipFamily family) {
  using enum runtime::ChipFamily;
  if (family == Ascend310 || family == Ascend910) {
    return {.has_first_engine = true, .needs_own_memory = true, .jpeg_row_multiples = {128, 128}};
  }
  if (family == Ascend310P) {
    return {.needs_own_memory = true, .needs_even_sizes = true, .jpeg_row_multiples = {64, 64}};
  }
  return {};
}

void check_strides(const Picture& picture, std::string_view argument) {
  const auto [row, rows] = picture.strides;
  const int64_t least_row = std::max(
      round_up(picture.format->row_bytes(picture.size.width), kRowMultiple), kLeastRowBytes);
  require(row % kRowMultiple == 0 && row >= least_row && row <= kMostStrides.width,
          "the width stride of {} must be a multiple of 16 bytes from {} to {}, for {} pixels of "
          "{}, but is {}",
          argument, least_row, kMostStrides.width, picture.size.width, picture.format->name, row);
  const int64_t least_rows = even(picture.size).height;
  require(rows % 2 == 0 && rows >= least_rows && rows <= kMostStrides.height,
          "the height stride of {} must be an even number from {} to {}, but is {}", argument,
          least_rows, kMostStrides.height, rows);
}

}  // namespace

const ChipRules& chip_rules() {
  static const ChipRules rules = rules_of(runtime::chip().family);
  return rules;
}

void check_size(Size size, const SizeRange& range, std::string_view what) {
  const auto [least, most] = range;
  require(size.width >= least.width && size.height >= least.height && size.width <= most.width &&
              size.height <= most.height,
          "{} must be from {} x {} to {} x {} pixels, but is {} x {}", what, least.width,
          least.height, most.width, most.height, size.width, size.height);
}

void check_format(const PixelFormat& format, std::initializer_list<acldvppPixelFormat> allowed,
                  std::string_view what) {
  if (std::ranges::count(allowed, format.code) > 0) return;
  std::string names;
  for (const auto code : allowed) append_item(names, pixel_format(code, what).name, " or ");
  refuse("the format of {} must be {}, but is {}", what, names, format.name);
}

void check_420(const PixelFormat& format, std::string_view what) {
  check_format(format, {PIXEL_FORMAT_YUV_SEMIPLANAR_420, PIXEL_FORMAT_YVU_SEMIPLANAR_420}, what);
}

Picture tightest_picture(const PixelFormat& format, Size size) {
  Picture picture = Picture::aligned(format, size, {kRowMultiple, 2});
  picture.strides.width = std::max(picture.strides.width, kLeastRowBytes);
  return picture;
}

Picture in_buffer(Picture picture, const PictureDescription& buffer, std::string_view argument) {
  require(buffer.bytes >= picture.bytes(),
          "the size of {} must be at least {} bytes, for {} with strides of {} x {}, but is {}",
          argument, picture.bytes(), picture.format->name, picture.strides.width,
          picture.strides.height, buffer.bytes);
  check_memory(buffer.data, picture.bytes(), argument);
  picture.data = static_cast<uint8_t*>(buffer.data);
  return picture;
}

Picture checked_picture(const PictureDescription& given, std::string_view argument) {
  const Picture picture{&pixel_format(given.format, argument),
                        {given.width, given.height},
                        {given.width_stride, given.height_stride}};
  check_size(picture.size, kPictureSizes, argument);
  const Size block = picture.format->components.chroma_block;
  const Size whole{round_up(given.width, block.width), round_up(given.height, block.height)};
  require(!chip_rules().needs_even_sizes || whole == picture.size,
          "on an {}, {} must have an even size, such as {} x {}, but is {} x {}",
          runtime::chip().name, argument, whole.width, whole.height, given.width, given.height);
  check_strides(picture, argument);
  return in_buffer(picture, given, argument);
}

Picture checked_output(const PictureDescription& given, std::string_view argument) {
  if (chip_rules().has_first_engine) {
    const std::string what = format("{} on an {}", argument, runtime::chip().name);
    check_420(pixel_format(given.format, argument), what);
    check_size({given.width, given.height}, kScaledSizes, what);
  }
  return checked_picture(given, argument);
}

void warn_of_strides(const PictureDescription& given, const Picture& actual,
                     std::string_view function) {
  if (ops::rules::mode() == ops::rules::Mode::Off) return;
  const Size strides{given.width_stride, given.height_stride};
  if (strides == Size() || strides == actual.strides) return;
  runtime::announce(
      {runtime::Notice::Kind::Doubt, "strides", std::string(function),
       format("the description has strides of {} x {}, but an {} goes by {} x {} for this picture. "
              "With the wrong ones it looks skewed or green",
              strides.width, strides.height, runtime::chip().name, actual.strides.width,
              actual.strides.height)});
}

}  // namespace uncanny::media
