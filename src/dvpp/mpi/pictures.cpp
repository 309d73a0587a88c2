// hi_mpi's operations on pictures. Each channel is a stream, and a task's id is its position there.

#include <algorithm>
#include <cmath>

#include "base/choices.h"
#include "dvpp/mpi/channels.h"
#include "media/levels.h"
#include "media/placement.h"
#include "media/pyramid.h"
#include "media/rules.h"
#include "runtime/context.h"
#include "runtime/stream.h"

// Two entries take a border by value, which the trace shows by its type.
template <>
inline uncanny::abi::Traced::Traced(const char* argument, hi_vpc_make_border_info value)
    : Traced(argument, static_cast<int>(value.border_type)) {}

namespace uncanny::abi {
namespace {

using namespace media;

struct PictureChannel {
  std::shared_ptr<runtime::Stream> stream;
  ColourMatrix matrix;
};

using PictureChannels = Channels<PictureChannel>;

PictureChannel new_channel() {
  require_media_system();
  return {std::make_shared<runtime::Stream>(runtime::current_device())};
}

Picture input_of(const hi_vpc_pic_info* source) {
  return checked_picture(description_of(POINTEE(source)), "source");
}

Picture output_of(const hi_vpc_pic_info* target) {
  return checked_output(description_of(POINTEE(target)), "target");
}

PixelFilter filter_of(uint32_t code) {
  return from_code<PixelFilter>(
      "interpolation", code,
      {{0, "bilinear", PixelFilter::Linear}, {1, "nearest", PixelFilter::Nearest}});
}

void submit(int channel, const SharedWork& work, hi_u32* task) {
  hi_u32& id = POINTEE(task);
  const auto stream = PictureChannels().at(channel).stream;
  id = stream->submit(work);
}

void submit(std::string_view function, int channel, std::vector<Placement> all, hi_u32* task) {
  const ColourMatrix matrix = PictureChannels().at(channel).matrix;
  submit(channel, place(function, std::move(all), matrix), task);
}

/// Each kind of region has the members of the one before, and more.
template <class Region>
Placement placement_of(const Picture& source, const Region& region) {
  const hi_vpc_crop_region crop = region.crop_region;
  Placement result{source,
                   output_of(&region.dest_pic_info),
                   {crop.left_offset, crop.top_offset, {crop.crop_width, crop.crop_height}}};
  if constexpr (requires { region.resize_info; }) {
    result.paste.size = {region.resize_info.resize_width, region.resize_info.resize_height};
    result.filter = filter_of(region.resize_info.interpolation);
  }
  if constexpr (requires { region.dest_left_offset; }) {
    result.paste = {region.dest_left_offset, region.dest_top_offset, result.paste.size};
  }
  if constexpr (requires { region.border_type; }) {
    result.margin = Margin::checked(region.border_type, region.scalar_value.val);
  }
  return result;
}

template <class Region>
std::vector<Placement> placements_of(const hi_vpc_pic_info* const* sources, uint32_t source_count,
                                     const Region* regions, const uint32_t* counts) {
  require(sources && regions && counts,
          "the sources, the regions and their counts must not be null");
  std::vector<Placement> all;
  for (uint32_t i = 0; i < source_count; ++i) {
    require(counts[i] > 0 && std::ssize(all) + counts[i] <= kMostPlacements,
            "each source needs a region, and a call may have {} in all, but source {} has {}",
            kMostPlacements, i, counts[i]);
    for (uint32_t k = 0; k < counts[i]; ++k)
      all.push_back(placement_of(input_of(sources[i]), *regions++));
  }
  return all;
}

}  // namespace

ACL_ENTRY(hi_mpi_vpc_create_chn, (hi_vpc_chn, channel), (const hi_vpc_chn_attr*, attributes)) {
  const PictureChannel made = new_channel();
  PictureChannels().create(channel, made);
}

ACL_ENTRY(hi_mpi_vpc_sys_create_chn, (hi_vpc_chn*, channel), (const hi_vpc_chn_attr*, attributes)) {
  hi_vpc_chn& id = POINTEE(channel);
  const PictureChannel made = new_channel();
  id = PictureChannels().create_anywhere(made);
}

ACL_ENTRY(hi_mpi_vpc_destroy_chn, (hi_vpc_chn, channel)) {
  const auto stream = PictureChannels().remove(channel).stream;
  runtime::Stream::retire({stream});
}

ACL_ENTRY(hi_mpi_sys_set_chn_csc_matrix, (hi_mod_id, module), (hi_s32, channel),
          (hi_csc_matrix, matrix), (void*, coefficients)) {
  require(module == HI_ID_VPC, "module must be HI_ID_VPC, since no other converts colours here");
  const ColourMatrix chosen = colour_matrix(matrix);
  PictureChannels().at(channel).matrix = chosen;
}

ACL_ENTRY(hi_mpi_vpc_get_process_result, (hi_vpc_chn, channel), (hi_u32, task), (hi_s32, timeout)) {
  const auto stream = PictureChannels().at(channel).stream;
  require(task >= 1 && task <= stream->end(), "channel {} has had no task {}", channel, task);
  if (!stream->wait(task, deadline_after(timeout)))
    fail(ACL_ERROR_RT_REPORT_TIMEOUT, "task {} has not finished yet", task);
  stream->show_fault();
}

ACL_ENTRY(hi_mpi_vpc_resize, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_pic_info*, target), (double, fx), (double, fy), (hi_u32, interpolation),
          (hi_u32*, task), (hi_s32, timeout)) {
  const Picture input = input_of(source);
  if (POINTEE(target).picture_width == 0 || target->picture_height == 0) {
    require(fx > 0 && fy > 0 && fx < 1000 && fy < 1000,
            "the target has no size, so fx and fy must give its scale, but are {} and {}", fx, fy);
    target->picture_width = std::lround(fx * input.size.width);
    target->picture_height = std::lround(fy * input.size.height);
  }
  submit("hi_mpi_vpc_resize", channel,
         {{.source = input, .target = output_of(target), .filter = filter_of(interpolation)}},
         task);
}

ACL_ENTRY(hi_mpi_vpc_convert_color, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_pic_info*, target), (hi_u32*, task), (hi_s32, timeout)) {
  const Placement whole{input_of(source), output_of(target)};
  check_output_size(whole.target, whole.source.size);
  submit("hi_mpi_vpc_convert_color", channel, {whole}, task);
}

ACL_ENTRY(hi_mpi_vpc_copy_make_border, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_pic_info*, target), (hi_vpc_make_border_info, border), (hi_u32*, task),
          (hi_s32, timeout)) {
  Placement inner{input_of(source), output_of(target)};
  const Size size = inner.source.size;
  check_output_size(inner.target, {size.width + border.left + border.right,
                                   size.height + border.top + border.bottom});
  inner.paste = {border.left, border.top, size};
  inner.margin = Margin::checked(border.border_type, border.scalar_value.val);
  submit("hi_mpi_vpc_copy_make_border", channel, {inner}, task);
}

ACL_ENTRY(hi_mpi_vpc_crop, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_crop_region_info*, regions), (hi_u32, count), (hi_u32*, task),
          (hi_s32, timeout)) {
  submit("hi_mpi_vpc_crop", channel, placements_of(&source, 1, regions, &count), task);
}

ACL_ENTRY(hi_mpi_vpc_crop_resize, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_crop_resize_region*, regions), (hi_u32, count), (hi_u32*, task),
          (hi_s32, timeout)) {
  submit("hi_mpi_vpc_crop_resize", channel, placements_of(&source, 1, regions, &count), task);
}

ACL_ENTRY(hi_mpi_vpc_crop_resize_paste, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_crop_resize_paste_region*, regions), (hi_u32, count), (hi_u32*, task),
          (hi_s32, timeout)) {
  submit("hi_mpi_vpc_crop_resize_paste", channel, placements_of(&source, 1, regions, &count), task);
}

ACL_ENTRY(hi_mpi_vpc_batch_crop_resize_paste, (hi_vpc_chn, channel),
          (const hi_vpc_pic_info**, sources), (hi_u32, source_count),
          (hi_vpc_crop_resize_paste_region*, regions), (hi_u32*, counts), (hi_u32*, task),
          (hi_s32, timeout)) {
  submit("hi_mpi_vpc_batch_crop_resize_paste", channel,
         placements_of(sources, source_count, regions, counts), task);
}

ACL_ENTRY(hi_mpi_vpc_crop_resize_make_border, (hi_vpc_chn, channel),
          (const hi_vpc_pic_info*, source), (hi_vpc_crop_resize_border_region*, regions),
          (hi_u32, count), (hi_u32*, task), (hi_s32, timeout)) {
  submit("hi_mpi_vpc_crop_resize_make_border", channel, placements_of(&source, 1, regions, &count),
         task);
}

ACL_ENTRY(hi_mpi_vpc_batch_crop_resize_make_border, (hi_vpc_chn, channel),
          (const hi_vpc_pic_info**, sources), (hi_u32, source_count),
          (hi_vpc_crop_resize_border_region*, regions), (hi_u32*, counts), (hi_u32*, task),
          (hi_s32, timeout)) {
  submit("hi_mpi_vpc_batch_crop_resize_make_border", channel,
         placements_of(sources, source_count, regions, counts), task);
}

using WeightRow = int8_t[5];

ACL_ENTRY(hi_mpi_vpc_pyrdown, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_pic_info*, levels), (hi_u32, count), (WeightRow*, weights), (hi_u16, divisor),
          (hi_vpc_make_border_info, border), (hi_u32*, task), (hi_s32, timeout)) {
  require(count >= 1 && count <= 4, "count must be from 1 to 4, but is {}", count);
  require_pointer(weights, "weights");
  PyramidFilter filter{.divisor = divisor,
                       .margin = Margin::checked(border.border_type, border.scalar_value.val)};
  for (int row = 0; row < 5; ++row) std::ranges::copy(weights[row], &filter.weights[5 * row]);
  std::vector<Picture> targets;
  for (const auto& level : std::span(&POINTEE(levels), count)) targets.push_back(output_of(&level));
  submit(channel, make_pyramid("hi_mpi_vpc_pyrdown", input_of(source), targets, filter), task);
}

ACL_ENTRY(hi_mpi_vpc_calc_hist, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_histogram_config*, result), (hi_u32*, task), (hi_s32, timeout)) {
  auto& [first, second, third] = POINTEE(result);
  submit(channel, count_levels("hi_mpi_vpc_calc_hist", input_of(source), {first, second, third}),
         task);
}

ACL_ENTRY(hi_mpi_vpc_equalize_hist, (hi_vpc_chn, channel), (const hi_vpc_pic_info*, source),
          (hi_vpc_pic_info*, target), (const hi_vpc_lut_remap*, tables), (hi_u32*, task),
          (hi_s32, timeout)) {
  const auto& [first, second, third] = POINTEE(tables);
  submit(channel,
         replace_levels("hi_mpi_vpc_equalize_hist", input_of(source), output_of(target),
                        {std::to_array(first), std::to_array(second), std::to_array(third)}),
         task);
}

}  // namespace uncanny::abi
