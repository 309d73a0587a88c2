// Making, filling and reading the descriptions of the channel interface.

#include <cstring>

#include "dvpp/channels/handles.h"

#define LIFE_ENTRIES(prefix, Kind, Object, argument)              \
  ACL_VALUE_ENTRY(prefix##Kind*, nullptr, prefix##Create##Kind) { \
    return new_handle<prefix##Kind*>(std::make_shared<Object>()); \
  }                                                               \
  ACL_ENTRY(prefix##Destroy##Kind, (prefix##Kind*, argument)) {   \
    destroy_handle<Object>(argument, #argument);                  \
  }

#define SETTER_ENTRY(prefix, Kind, Object, argument, Field, member) \
  ACL_ENTRY(prefix##Set##Kind##Field, (prefix##Kind*, argument),    \
            (decltype(Object::member), value)) {                    \
    find_handle<Object>(argument, #argument)->member = value;       \
  }

#define GETTER_ENTRY(prefix, Kind, Object, argument, Field, member)       \
  ACL_VALUE_ENTRY(decltype(Object::member), {}, prefix##Get##Kind##Field, \
                  (const prefix##Kind*, argument)) {                      \
    return find_handle<Object>(argument, #argument)->member;              \
  }

#define FIELD_ENTRIES(...) SETTER_ENTRY(__VA_ARGS__) GETTER_ENTRY(__VA_ARGS__)

#define PARAMETER_ENTRIES(prefix, Object)                                                         \
  ACL_ENTRY(prefix##SetChannelDescParam, (prefix##ChannelDesc*, channel),                         \
            (prefix##ChannelDescParamType, paramType), (size_t, length), (const void*, param)) {  \
    const FieldBytes field =                                                                      \
        field_at(fields_of(*find_handle<Object>(channel, "channel")), paramType, length, param);  \
    std::memcpy(field.data(), param, field.size());                                               \
  }                                                                                               \
  ACL_ENTRY(prefix##GetChannelDescParam, (const prefix##ChannelDesc*, channel),                   \
            (prefix##ChannelDescParamType, paramType), (size_t, length), (size_t*, paramRetSize), \
            (void*, param)) {                                                                     \
    const FieldBytes field =                                                                      \
        field_at(fields_of(*find_handle<Object>(channel, "channel")), paramType, length, param);  \
    POINTEE(paramRetSize) = field.size();                                                         \
    std::memcpy(param, field.data(), field.size());                                               \
  }

namespace uncanny::abi {
namespace {

using FieldBytes = std::span<std::byte>;

template <class... Fields>
std::vector<FieldBytes> bytes_of(Fields&... fields) {
  return {std::as_writable_bytes(std::span(&fields, 1))...};
}

// Each list is in the order of the parameters' numbers.
auto fields_of(ImageChannelHandle& channel) { return bytes_of(channel.matrix); }
auto fields_of(DecoderHandle& channel) { return bytes_of(channel.matrix); }
auto fields_of(EncoderHandle& c) {
  return bytes_of(c.thread, c.callback, c.format, c.standard, c.width, c.height,
                  c.key_frame_interval, c.buffer, c.buffer_bytes, c.rate_control,
                  c.frames_per_second, c.kilobits_per_second, c.key_frame_share);
}

template <class List>
auto& item_at(List& list, int64_t index, std::string_view argument) {
  require(index >= 0 && index < std::ssize(list), "{} must be from 0 to {}, but is {}", argument,
          std::ssize(list) - 1, index);
  return list[index];
}

FieldBytes field_at(const std::vector<FieldBytes>& fields, int type, size_t length,
                    const void* param) {
  require_pointer(param, "param");
  const FieldBytes field = item_at(fields, type, "paramType");
  require(length >= field.size(), "length must be {}, but is {}", field.size(), length);
  return field;
}

}  // namespace

LIFE_ENTRIES(acldvpp, PicDesc, PictureHandle, picture)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, Data, data)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, Size, bytes)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, Format, format)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, Width, width)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, Height, height)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, WidthStride, width_stride)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, HeightStride, height_stride)
FIELD_ENTRIES(acldvpp, PicDesc, PictureHandle, picture, RetCode, result)

LIFE_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, Data, data)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, Size, bytes)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, Format, format)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, Timestamp, timestamp)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, RetCode, result)
FIELD_ENTRIES(acldvpp, StreamDesc, PacketHandle, packet, Eos, ends_stream)

LIFE_ENTRIES(acldvpp, ResizeConfig, ResizeHandle, config)
FIELD_ENTRIES(acldvpp, ResizeConfig, ResizeHandle, config, Interpolation, interpolation)

LIFE_ENTRIES(acldvpp, JpegeConfig, JpegQualityHandle, config)
FIELD_ENTRIES(acldvpp, JpegeConfig, JpegQualityHandle, config, Level, level)

LIFE_ENTRIES(acldvpp, BorderConfig, BorderHandle, config)
FIELD_ENTRIES(acldvpp, BorderConfig, BorderHandle, config, BorderType, type)
FIELD_ENTRIES(acldvpp, BorderConfig, BorderHandle, config, Top, top)
FIELD_ENTRIES(acldvpp, BorderConfig, BorderHandle, config, Bottom, bottom)
FIELD_ENTRIES(acldvpp, BorderConfig, BorderHandle, config, Left, left)
FIELD_ENTRIES(acldvpp, BorderConfig, BorderHandle, config, Right, right)

LIFE_ENTRIES(acldvpp, ChannelDesc, ImageChannelHandle, channel)

LIFE_ENTRIES(acldvpp, LutMap, TablesHandle, table)

LIFE_ENTRIES(acldvpp, Hist, CountsHandle, hist)

LIFE_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, ChannelId, id)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, ThreadId, thread)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, Callback, callback)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, EnType, standard)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, OutPicFormat, format)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, OutPicWidth, width)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, OutPicHeight, height)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, RefFrameNum, reference_frames)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, BitDepth, bit_depth)
FIELD_ENTRIES(aclvdec, ChannelDesc, DecoderHandle, channel, OutMode, out_mode)

LIFE_ENTRIES(aclvdec, FrameConfig, DecoderFrameHandle, config)

LIFE_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, ThreadId, thread)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, Callback, callback)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, EnType, standard)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, PicFormat, format)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, PicWidth, width)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, PicHeight, height)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, KeyFrameInterval, key_frame_interval)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, BufAddr, buffer)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, BufSize, buffer_bytes)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, RcMode, rate_control)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, SrcRate, frames_per_second)
FIELD_ENTRIES(aclvenc, ChannelDesc, EncoderHandle, channel, MaxBitRate, kilobits_per_second)

LIFE_ENTRIES(aclvenc, FrameConfig, EncoderFrameHandle, config)
FIELD_ENTRIES(aclvenc, FrameConfig, EncoderFrameHandle, config, ForceIFrame, forces_key_frame)
FIELD_ENTRIES(aclvenc, FrameConfig, EncoderFrameHandle, config, Eos, ends_stream)

SETTER_ENTRY(acldvpp, ChannelDesc, ImageChannelHandle, channel, Mode, engines)
GETTER_ENTRY(acldvpp, ChannelDesc, ImageChannelHandle, channel, ChannelId, id)
GETTER_ENTRY(aclvenc, ChannelDesc, EncoderHandle, channel, ChannelId, id)
PARAMETER_ENTRIES(acldvpp, ImageChannelHandle)
PARAMETER_ENTRIES(aclvdec, DecoderHandle)
PARAMETER_ENTRIES(aclvenc, EncoderHandle)

SETTER_ENTRY(acldvpp, RoiConfig, AreaHandle, area, Left, left)
SETTER_ENTRY(acldvpp, RoiConfig, AreaHandle, area, Right, right)
SETTER_ENTRY(acldvpp, RoiConfig, AreaHandle, area, Top, top)
SETTER_ENTRY(acldvpp, RoiConfig, AreaHandle, area, Bottom, bottom)

ACL_VALUE_ENTRY(acldvppRoiConfig*, nullptr, acldvppCreateRoiConfig, (uint32_t, left),
                (uint32_t, right), (uint32_t, top), (uint32_t, bottom)) {
  return new_handle<acldvppRoiConfig*>(
      std::make_shared<AreaHandle>(AreaHandle{left, right, top, bottom}));
}

ACL_ENTRY(acldvppSetRoiConfig, (acldvppRoiConfig*, area), (uint32_t, left), (uint32_t, right),
          (uint32_t, top), (uint32_t, bottom)) {
  *find_handle<AreaHandle>(area, "area") = {left, right, top, bottom};
}

ACL_ENTRY(acldvppDestroyRoiConfig, (acldvppRoiConfig*, area)) {
  destroy_handle<AreaHandle>(area, "area");
}

ACL_VALUE_ENTRY(acldvppBatchPicDesc*, nullptr, acldvppCreateBatchPicDesc, (uint32_t, batchSize)) {
  constexpr uint32_t kMost = 65536;
  require(batchSize >= 1 && batchSize <= kMost, "batchSize must be from 1 to {}, but is {}", kMost,
          batchSize);
  const auto batch = std::make_shared<BatchHandle>();
  while (batch->pictures.size() < batchSize) batch->pictures.push_back(acldvppCreatePicDesc_body());
  return new_handle<acldvppBatchPicDesc*>(batch);
}

ACL_ENTRY(acldvppDestroyBatchPicDesc, (acldvppBatchPicDesc*, batch)) {
  const auto destroyed = find_handle<BatchHandle>(batch, "batch");
  destroy_handle<BatchHandle>(batch, "batch");
  for (const auto* picture : destroyed->pictures)
    HandleTable<PictureHandle>::instance().remove(picture);
}

ACL_VALUE_ENTRY(acldvppPicDesc*, nullptr, acldvppGetPicDesc, (acldvppBatchPicDesc*, batch),
                (uint32_t, index)) {
  return item_at(find_handle<BatchHandle>(batch, "batch")->pictures, index, "index");
}

ACL_ENTRY(acldvppSetBorderConfigValue, (acldvppBorderConfig*, config), (uint32_t, index),
          (double, value)) {
  item_at(find_handle<BorderHandle>(config, "config")->values, index, "index") = value;
}

ACL_VALUE_ENTRY(double, -1, acldvppGetBorderConfigValue, (const acldvppBorderConfig*, config),
                (uint32_t, index)) {
  return item_at(find_handle<BorderHandle>(config, "config")->values, index, "index");
}

ACL_VALUE_ENTRY(uint32_t, 0, acldvppGetLutMapDims, (const acldvppLutMap*, table)) {
  return find_handle<TablesHandle>(table, "table")->tables.size();
}

ACL_ENTRY(acldvppGetLutMapData, (const acldvppLutMap*, table), (uint32_t, dim), (uint8_t**, data),
          (uint32_t*, len)) {
  POINTEE(data) = item_at(find_handle<TablesHandle>(table, "table")->tables, dim, "dim").data();
  POINTEE(len) = media::kLevels;
}

ACL_VALUE_ENTRY(uint32_t, 0, acldvppGetHistDims, (acldvppHist*, hist)) {
  return find_handle<CountsHandle>(hist, "hist")->counts.size();
}

ACL_ENTRY(acldvppGetHistData, (acldvppHist*, hist), (uint32_t, dim), (uint32_t**, data),
          (uint16_t*, len)) {
  POINTEE(data) = item_at(find_handle<CountsHandle>(hist, "hist")->counts, dim, "dim").data();
  POINTEE(len) = media::kLevels;
}

ACL_VALUE_ENTRY(uint32_t, kMediaFailure, acldvppGetHistRetCode, (acldvppHist*, hist)) {
  return find_handle<CountsHandle>(hist, "hist")->result;
}

ACL_ENTRY(acldvppClearHist, (acldvppHist*, hist)) { *find_handle<CountsHandle>(hist, "hist") = {}; }

}  // namespace uncanny::abi
