#include "media/picture.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/integer_math.h"

namespace uncanny::media {
namespace {

constexpr Components kYuv422{ColourModel::Yuv, 3, {2, 1}};
constexpr Components kYuv440{ColourModel::Yuv, 3, {1, 2}};
constexpr Components kYuv444{ColourModel::Yuv, 3};
constexpr Components kRgb{ColourModel::Rgb, 3};
constexpr Components kRgba{ColourModel::Rgb, 4};

#define FORMAT(name, ...) \
  PixelFormat { PIXEL_FORMAT_##name, "PIXEL_FORMAT_" #name, __VA_ARGS__ }

constexpr std::array kFormats{
    FORMAT(YUV_400, kGrey, "Y"),
    FORMAT(YUV_SEMIPLANAR_420, kYuv420, "Y", "UV"),
    FORMAT(YVU_SEMIPLANAR_420, kYuv420, "Y", "VU"),
    FORMAT(YUV_SEMIPLANAR_422, kYuv422, "Y", "UV"),
    FORMAT(YVU_SEMIPLANAR_422, kYuv422, "Y", "VU"),
    FORMAT(YUV_SEMIPLANAR_440, kYuv440, "Y", "UV"),
    FORMAT(YVU_SEMIPLANAR_440, kYuv440, "Y", "VU"),
    FORMAT(YUV_SEMIPLANAR_444, kYuv444, "Y", "UV"),
    FORMAT(YVU_SEMIPLANAR_444, kYuv444, "Y", "VU"),
    FORMAT(YUYV_PACKED_422, kYuv422, "YUYV"),
    FORMAT(UYVY_PACKED_422, kYuv422, "UYVY"),
    FORMAT(YVYU_PACKED_422, kYuv422, "YVYU"),
    FORMAT(VYUY_PACKED_422, kYuv422, "VYUY"),
    FORMAT(YUV_PACKED_444, kYuv444, "YUV"),
    FORMAT(RGB_888, kRgb, "RGB"),
    FORMAT(BGR_888, kRgb, "BGR"),
    FORMAT(ARGB_8888, kRgba, "ARGB"),
    FORMAT(ABGR_8888, kRgba, "ABGR"),
    FORMAT(RGBA_8888, kRgba, "RGBA"),
    FORMAT(BGRA_8888, kRgba, "BGRA"),
};

std::string_view letters_of(const Components& components) {
  return components.model == ColourModel::Yuv ? "YUV" : "RGBA";
}

int64_t step_of(char letter, std::string_view order) {
  return std::ssize(order) / std::ranges::count(order, letter);
}

/// The strides of the second plane. Zero if the format has none.
Size chroma_strides(const Picture& picture) {
  if (picture.format->chroma_order.empty()) return {};
  const Size block = picture.format->components.chroma_block;
  return {picture.strides.width * 2 / block.width, picture.strides.height / block.height};
}

void spoil(uint8_t* first, int64_t count) {
  // A prime length keeps the noise from lining up with any stride.
  static constexpr auto kNoise = [] {
    std::array<uint8_t, 1021> noise{};
    uint64_t state = 1;
    for (uint8_t& byte : noise) byte = (state = state * 48271 % 2147483647) >> 8;
    return noise;
  }();
  for (int64_t done = 0; done < count; done += std::ssize(kNoise)) {
    std::memcpy(first + done, kNoise.data(), std::min(count - done, std::ssize(kNoise)));
  }
}

void spoil_around(uint8_t* first, Size used, Size strides) {
  for (int64_t y = 0; y < used.height; ++y) {
    spoil(first + y * strides.width + used.width, strides.width - used.width);
  }
  spoil(first + used.height * strides.width, (strides.height - used.height) * strides.width);
}

}  // namespace

int64_t PixelFormat::pixel_bytes() const { return step_of(letters_of(components)[0], main_order); }

int64_t PixelFormat::row_bytes(int64_t width) const {
  return round_up(width * pixel_bytes(), std::ssize(main_order));
}

const PixelFormat& pixel_format(acldvppPixelFormat code, std::string_view argument) {
  const auto* found = std::ranges::find(kFormats, code, &PixelFormat::code);
  require(found != kFormats.end(),
          "the format of {} must be an 8-bit YUV or RGB one (0 to 17, 1000 or 1001), but is {}",
          argument, static_cast<int>(code));
  return *found;
}

const PixelFormat* semiplanar_format(const Components& components) {
  const auto* found = std::ranges::find(kFormats, components, &PixelFormat::components);
  return found == kFormats.end() || found->main_order != "Y" ? nullptr : found;
}

Picture Picture::aligned(const PixelFormat& format, Size size, Size multiples) {
  return {&format,
          size,
          {format.row_bytes(round_up(size.width, multiples.width)),
           round_up(size.height, multiples.height)}};
}

int64_t Picture::bytes() const {
  const Size chroma = chroma_strides(*this);
  return strides.width * strides.height + chroma.width * chroma.height;
}

Image Picture::image() const {
  Image result{format->components, size};
  for (int i = 0; i < result.components.count; ++i) {
    const char letter = letters_of(result.components)[i];
    const bool is_second = format->chroma_order.find(letter) != std::string_view::npos;
    const std::string_view order = is_second ? format->chroma_order : format->main_order;
    const auto [width, height] = result.components.plane_size(i, size);
    result.planes[i] = {
        data + (is_second ? strides.width * strides.height : 0) + order.find(letter), width, height,
        is_second ? chroma_strides(*this).width : strides.width, step_of(letter, order)};
  }
  return result;
}

void Picture::describe_in(PictureDescription& description) const {
  description.format = format->code;
  description.width = size.width;
  description.height = size.height;
  description.width_stride = strides.width;
  description.height_stride = strides.height;
}

void Picture::spoil_padding() const {
  spoil_around(data, {size.width * format->pixel_bytes(), size.height}, strides);
  if (format->chroma_order.empty()) return;
  const Size pairs = format->components.plane_size(1, size);
  spoil_around(data + strides.width * strides.height, {2 * pairs.width, pairs.height},
               chroma_strides(*this));
}

void add_regions(std::vector<runtime::Region>& regions, const Image& image,
                 runtime::Region::Access access, std::string_view name) {
  for (const BytePlane& plane : std::span(image.planes).first(image.components.count)) {
    regions.push_back(
        {plane.first, 1, {plane.height, plane.row_bytes()}, {plane.row_stride, 1}, access, name});
  }
}

}  // namespace uncanny::media
