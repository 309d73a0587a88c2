// Operations from pictures to pictures.

#include "base/choices.h"
#include "dvpp/channels/handles.h"
#include "media/placement.h"
#include "media/pyramid.h"
#include "media/rules.h"

namespace uncanny::abi {
namespace {

using namespace media;
using Placements = std::vector<Placement>;

Picture input_of(const acldvppPicDesc* input) {
  return checked_picture(*find_handle<PictureHandle>(input, "input"), "input");
}

Picture output_of(const acldvppPicDesc* output) {
  return checked_output(*find_handle<PictureHandle>(output, "output"), "output");
}

Area area_of(const acldvppRoiConfig* handle, std::string_view argument) {
  const auto [left, right, top, bottom] = *find_handle<AreaHandle>(handle, argument);
  require(left % 2 == 0 && top % 2 == 0 && right % 2 == 1 && bottom % 2 == 1,
          "{} must have an even left and top and an odd right and bottom, but has left {}, top {}, "
          "right {} and bottom {}",
          argument, left, top, right, bottom);
  return {left, top, {int64_t{right} - left + 1, int64_t{bottom} - top + 1}};
}

Placement cropped(const acldvppPicDesc* input, const acldvppPicDesc* output,
                  const acldvppRoiConfig* crop) {
  return {input_of(input), output_of(output), area_of(crop, "crop")};
}

Placements batch_of(acldvppBatchPicDesc* inputs, const uint32_t* roiNums, uint32_t size,
                    acldvppBatchPicDesc* outputs, acldvppRoiConfig** crops) {
  const auto sources = find_handle<BatchHandle>(inputs, "inputs")->pictures;
  const auto targets = find_handle<BatchHandle>(outputs, "outputs")->pictures;
  require(size == sources.size(), "size must be the number of inputs, {}, but is {}",
          sources.size(), size);
  int64_t total = 0;
  for (const uint32_t count : std::span(&POINTEE(roiNums), size)) total += count;
  require(total == std::ssize(targets) && total <= kMostPlacements,
          "roiNums must add up to the number of outputs, {}, and to at most {}, but add up to {}",
          targets.size(), kMostPlacements, total);
  require_pointer(crops, "crops");
  Placements all;
  for (uint32_t i = 0; i < size; ++i) {
    for (uint32_t k = 0; k < roiNums[i]; ++k)
      all.push_back(cropped(sources[i], targets[all.size()], crops[all.size()]));
  }
  return all;
}

Placements pasted(Placements all, acldvppRoiConfig* const* pastes) {
  require_pointer(pastes, "pastes");
  for (Placement& each : all) each.paste = area_of(*pastes++, "paste");
  return all;
}

Placements bordered(Placements all, const acldvppBorderConfig* const* borders) {
  require_pointer(borders, "borders");
  for (Placement& each : all) {
    const BorderHandle border = *find_handle<BorderHandle>(*borders++, "border");
    const auto [width, height] = each.target.size;
    each.margin = Margin::checked(border.type, border.values);
    each.paste = {border.left,
                  border.top,
                  {width - border.left - border.right, height - border.top - border.bottom}};
  }
  return all;
}

Placements filtered(Placements all, const acldvppResizeConfig* config) {
  const auto filter = from_code<PixelFilter>(
      "the interpolation", find_handle<ResizeHandle>(config, "config")->interpolation,
      {{0, "the default", PixelFilter::Linear},
       {1, "bilinear", PixelFilter::Linear},
       {2, "nearest", PixelFilter::Nearest}});
  for (Placement& each : all) each.filter = filter;
  return all;
}

void submit(std::string_view function, const acldvppChannelDesc* channel, Placements all,
            aclrtStream stream) {
  const ColourMatrix matrix = colour_matrix(open_channel(channel, DVPP_CHNMODE_VPC)->matrix);
  runtime::submit(stream, place(function, std::move(all), matrix));
}

}  // namespace

ACL_ENTRY(acldvppVpcResizeAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (acldvppResizeConfig*, config), (aclrtStream, stream)) {
  submit("acldvppVpcResizeAsync", channel, filtered({{input_of(input), output_of(output)}}, config),
         stream);
}

ACL_ENTRY(acldvppVpcCropAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (acldvppRoiConfig*, crop), (aclrtStream, stream)) {
  submit("acldvppVpcCropAsync", channel, {cropped(input, output, crop)}, stream);
}

ACL_ENTRY(acldvppVpcCropResizeAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (acldvppRoiConfig*, crop), (acldvppResizeConfig*, config),
          (aclrtStream, stream)) {
  submit("acldvppVpcCropResizeAsync", channel, filtered({cropped(input, output, crop)}, config),
         stream);
}

ACL_ENTRY(acldvppVpcCropAndPasteAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (acldvppRoiConfig*, crop), (acldvppRoiConfig*, paste),
          (aclrtStream, stream)) {
  submit("acldvppVpcCropAndPasteAsync", channel, pasted({cropped(input, output, crop)}, &paste),
         stream);
}

ACL_ENTRY(acldvppVpcCropResizePasteAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (acldvppRoiConfig*, crop), (acldvppRoiConfig*, paste),
          (acldvppResizeConfig*, config), (aclrtStream, stream)) {
  submit("acldvppVpcCropResizePasteAsync", channel,
         filtered(pasted({cropped(input, output, crop)}, &paste), config), stream);
}

ACL_ENTRY(acldvppVpcBatchCropAsync, (acldvppChannelDesc*, channel), (acldvppBatchPicDesc*, inputs),
          (uint32_t*, roiNums), (uint32_t, size), (acldvppBatchPicDesc*, outputs),
          (acldvppRoiConfig**, crops), (aclrtStream, stream)) {
  submit("acldvppVpcBatchCropAsync", channel, batch_of(inputs, roiNums, size, outputs, crops),
         stream);
}

ACL_ENTRY(acldvppVpcBatchCropResizeAsync, (acldvppChannelDesc*, channel),
          (acldvppBatchPicDesc*, inputs), (uint32_t*, roiNums), (uint32_t, size),
          (acldvppBatchPicDesc*, outputs), (acldvppRoiConfig**, crops),
          (acldvppResizeConfig*, config), (aclrtStream, stream)) {
  submit("acldvppVpcBatchCropResizeAsync", channel,
         filtered(batch_of(inputs, roiNums, size, outputs, crops), config), stream);
}

ACL_ENTRY(acldvppVpcBatchCropAndPasteAsync, (acldvppChannelDesc*, channel),
          (acldvppBatchPicDesc*, inputs), (uint32_t*, roiNums), (uint32_t, size),
          (acldvppBatchPicDesc*, outputs), (acldvppRoiConfig**, crops),
          (acldvppRoiConfig**, pastes), (aclrtStream, stream)) {
  submit("acldvppVpcBatchCropAndPasteAsync", channel,
         pasted(batch_of(inputs, roiNums, size, outputs, crops), pastes), stream);
}

ACL_ENTRY(acldvppVpcBatchCropResizePasteAsync, (acldvppChannelDesc*, channel),
          (acldvppBatchPicDesc*, inputs), (uint32_t*, roiNums), (uint32_t, size),
          (acldvppBatchPicDesc*, outputs), (acldvppRoiConfig**, crops),
          (acldvppRoiConfig**, pastes), (acldvppResizeConfig*, config), (aclrtStream, stream)) {
  submit("acldvppVpcBatchCropResizePasteAsync", channel,
         filtered(pasted(batch_of(inputs, roiNums, size, outputs, crops), pastes), config), stream);
}

ACL_ENTRY(acldvppVpcBatchCropResizeMakeBorderAsync, (acldvppChannelDesc*, channel),
          (acldvppBatchPicDesc*, inputs), (uint32_t*, roiNums), (uint32_t, size),
          (acldvppBatchPicDesc*, outputs), (acldvppRoiConfig**, crops),
          (acldvppBorderConfig**, borders), (acldvppResizeConfig*, config), (aclrtStream, stream)) {
  submit("acldvppVpcBatchCropResizeMakeBorderAsync", channel,
         filtered(bordered(batch_of(inputs, roiNums, size, outputs, crops), borders), config),
         stream);
}

ACL_ENTRY(acldvppVpcMakeBorderAsync, (const acldvppChannelDesc*, channel),
          (const acldvppPicDesc*, input), (acldvppPicDesc*, output),
          (const acldvppBorderConfig*, border), (aclrtStream, stream)) {
  const Placements all = bordered({{input_of(input), output_of(output)}}, &border);
  const Size inner = all[0].paste.size, outer = all[0].target.size, own = all[0].source.size;
  check_output_size(all[0].target, {outer.width - inner.width + own.width,
                                    outer.height - inner.height + own.height});
  submit("acldvppVpcMakeBorderAsync", channel, all, stream);
}

ACL_ENTRY(acldvppVpcConvertColorAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (aclrtStream, stream)) {
  const Picture source = input_of(input);
  const auto given = find_handle<PictureHandle>(output, "output");
  if (given->width_stride == 0 && given->height_stride == 0) {
    tightest_picture(pixel_format(given->format, "output"), source.size).describe_in(*given);
  }
  const Picture target = output_of(output);
  check_output_size(target, source.size);
  submit("acldvppVpcConvertColorAsync", channel, {{source, target}}, stream);
}

ACL_ENTRY(acldvppVpcPyrDownAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppPicDesc*, output), (void*, reserve), (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_VPC);
  runtime::submit(stream,
                  make_pyramid("acldvppVpcPyrDownAsync", input_of(input), {output_of(output)}, {}));
}

ACL_ENTRY(acldvppVpcEqualizeHistAsync, (const acldvppChannelDesc*, channel),
          (const acldvppPicDesc*, input), (acldvppPicDesc*, output), (const acldvppLutMap*, table),
          (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_VPC);
  runtime::submit(stream,
                  replace_levels("acldvppVpcEqualizeHistAsync", input_of(input), output_of(output),
                                 find_handle<TablesHandle>(table, "table")->tables));
}

ACL_ENTRY(acldvppVpcCalcHistAsync, (acldvppChannelDesc*, channel), (acldvppPicDesc*, input),
          (acldvppHist*, hist), (void*, reserve), (aclrtStream, stream)) {
  open_channel(channel, DVPP_CHNMODE_VPC);
  const auto found = find_handle<CountsHandle>(hist, "hist");
  auto& [first, second, third] = found->counts;
  runtime::submit(stream, count_levels("acldvppVpcCalcHistAsync", input_of(input),
                                       {first, second, third}, found));
}

}  // namespace uncanny::abi
