// The settings that a program gives a model's dynamic AIPP.

#include "abi/ascendcl/dynamic_aipp.h"

#include <algorithm>

#include "abi/entry.h"
#include "acl/acl_mdl.h"
#include "runtime/context.h"
#include "runtime/copy.h"

namespace uncanny::abi {
namespace {

graph::AippSource& source_of(aclmdlAIPP* aipp) {
  return find_handle<AippSettings>(aipp, "aipp")->source;
}

graph::AippPicture& picture_of(aclmdlAIPP* aipp, uint64_t index) {
  auto& pictures = find_handle<AippSettings>(aipp, "aipp")->pictures;
  require(index < pictures.size(), "batchIndex must be below {}, but is {}", pictures.size(),
          index);
  return pictures[index];
}

void upload(void* target, const void* first, uint64_t bytes) {
  runtime::copy_now(runtime::current_device(),
                    {{target, bytes, true}, {first, bytes, false}, bytes, 1});
}

}  // namespace

std::vector<AippInputs> dynamic_aipps(const graph::Model& model) {
  const auto& inputs = model.graph.inputs;
  const auto position = [&](graph::ValueId value) -> size_t {
    return std::ranges::find(inputs, value) - inputs.begin();
  };
  const auto holds_settings = [](const graph::Port& port) {
    return port.name.starts_with(ACL_DYNAMIC_AIPP_NAME);
  };
  std::vector<AippInputs> all;
  if (std::ranges::none_of(model.inputs, holds_settings)) return all;
  for (const graph::Node& node : model.graph.nodes) {
    if (node.type != graph::kDynamicAippType) continue;
    const AippInputs aipp{position(node.input(0)), position(node.input(1)),
                          node.attributes.integers("shape")};
    if (std::max(aipp.pictures, aipp.settings) < inputs.size()) all.push_back(aipp);
  }
  return all;
}

int64_t store_aipp_settings(const AippSettings& settings, const graph::Model& model,
                            const AippInputs& aipp, void* buffer) {
  const auto& [source, pictures] = settings;
  require(std::ssize(pictures) == aipp.shape[0],
          "the settings must be for the model's batch of {}, but are for {}", aipp.shape[0],
          pictures.size());
  const int64_t bytes = aipp.shape[0] * source.shape().product(),
                most = model.inputs[aipp.pictures].most_bytes();
  require(bytes <= most, "the pictures take {} bytes, but the model's max_src_image_size is {}",
          bytes, most);
  for (const graph::AippPicture& picture : pictures)
    picture.checked_crop(source, aipp.shape.slice(2));
  upload(buffer, &source, sizeof source);
  upload(static_cast<std::byte*>(buffer) + sizeof source, pictures.data(),
         std::span(pictures).size_bytes());
  return bytes;
}

ACL_VALUE_ENTRY(aclmdlAIPP*, nullptr, aclmdlCreateAIPP, (uint64_t, batchSize)) {
  constexpr uint64_t kMost = 65536;
  require(batchSize >= 1 && batchSize <= kMost, "batchSize must be from 1 to {}, but is {}", kMost,
          batchSize);
  const auto settings = std::make_shared<AippSettings>();
  settings->pictures.resize(batchSize);
  return new_handle<aclmdlAIPP*>(settings);
}

ACL_ENTRY(aclmdlDestroyAIPP, (const aclmdlAIPP*, aipp)) {
  destroy_handle<AippSettings>(aipp, "aipp");
}

ACL_ENTRY(aclmdlSetAIPPInputFormat, (aclmdlAIPP*, aipp), (aclAippInputFormat, format)) {
  source_of(aipp).format = format;
}

ACL_ENTRY(aclmdlSetAIPPSrcImageSize, (aclmdlAIPP*, aipp), (int32_t, width), (int32_t, height)) {
  source_of(aipp).width = width;
  source_of(aipp).height = height;
}

ACL_ENTRY(aclmdlSetAIPPRbuvSwapSwitch, (aclmdlAIPP*, aipp), (int8_t, on)) {
  source_of(aipp).swaps_channels = on;
}

ACL_ENTRY(aclmdlSetAIPPAxSwapSwitch, (aclmdlAIPP*, aipp), (int8_t, on)) {
  source_of(aipp).skips_first_channel = on;
}

ACL_ENTRY(aclmdlSetAIPPCscParams, (aclmdlAIPP*, aipp), (int8_t, on), (int16_t, r0c0),
          (int16_t, r0c1), (int16_t, r0c2), (int16_t, r1c0), (int16_t, r1c1), (int16_t, r1c2),
          (int16_t, r2c0), (int16_t, r2c1), (int16_t, r2c2), (uint8_t, out0), (uint8_t, out1),
          (uint8_t, out2), (uint8_t, in0), (uint8_t, in1), (uint8_t, in2)) {
  graph::AippSource& source = source_of(aipp);
  source.converts_colours = on;
  source.matrix = {r0c0, r0c1, r0c2, r1c0, r1c1, r1c2, r2c0, r2c1, r2c2};
  source.output_bias = {out0, out1, out2};
  source.input_bias = {in0, in1, in2};
}

ACL_ENTRY(aclmdlSetAIPPScfParams, (aclmdlAIPP*, aipp), (int8_t, on), (int32_t, inputWidth),
          (int32_t, inputHeight), (int32_t, outputWidth), (int32_t, outputHeight),
          (uint64_t, batchIndex)) {
  picture_of(aipp, batchIndex);
  if (on != 0)
    fail(ACL_ERROR_FEATURE_UNSUPPORTED, "AIPP does not resize here: use acldvppVpcResizeAsync");
}

ACL_ENTRY(aclmdlSetAIPPCropParams, (aclmdlAIPP*, aipp), (int8_t, on), (int32_t, left),
          (int32_t, top), (int32_t, width), (int32_t, height), (uint64_t, batchIndex)) {
  auto& crop = picture_of(aipp, batchIndex).crop = {};
  if (on != 0) crop = {top, left, height, width};
}

ACL_ENTRY(aclmdlSetAIPPPaddingParams, (aclmdlAIPP*, aipp), (int8_t, on), (int32_t, top),
          (int32_t, bottom), (int32_t, left), (int32_t, right), (uint64_t, batchIndex)) {
  auto& pads = picture_of(aipp, batchIndex).pads = {};
  if (on != 0) pads = {top, left, bottom, right};
}

ACL_ENTRY(aclmdlSetAIPPDtcPixelMean, (aclmdlAIPP*, aipp), (int16_t, channel0), (int16_t, channel1),
          (int16_t, channel2), (int16_t, channel3), (uint64_t, batchIndex)) {
  picture_of(aipp, batchIndex).mean = {1.0 * channel0, 1.0 * channel1, 1.0 * channel2,
                                       1.0 * channel3};
}

ACL_ENTRY(aclmdlSetAIPPDtcPixelMin, (aclmdlAIPP*, aipp), (float, channel0), (float, channel1),
          (float, channel2), (float, channel3), (uint64_t, batchIndex)) {
  picture_of(aipp, batchIndex).least = {channel0, channel1, channel2, channel3};
}

ACL_ENTRY(aclmdlSetAIPPPixelVarReci, (aclmdlAIPP*, aipp), (float, channel0), (float, channel1),
          (float, channel2), (float, channel3), (uint64_t, batchIndex)) {
  picture_of(aipp, batchIndex).scale = {channel0, channel1, channel2, channel3};
}

}  // namespace uncanny::abi
