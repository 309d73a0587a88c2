#include "media/codecs/jpeg.h"

#include <turbojpeg.h>

#include <algorithm>
#include <new>
#include <string_view>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"
#include "base/integer_math.h"
#include "media/codecs/library.h"
#include "media/convert.h"

#define TURBO(name) CODEC_FUNCTION(library, name)

namespace uncanny::media {
namespace {

void* library() { return open_codec("libuncanny_tj.so"); }

struct JpegSampling {
  int code;
  Components components;
};

constexpr auto kSamplings = std::to_array<JpegSampling>({
    {TJSAMP_GRAY, kGrey},
    {TJSAMP_420, kYuv420},
    {TJSAMP_422, {ColourModel::Yuv, 3, {2, 1}}},
    {TJSAMP_440, {ColourModel::Yuv, 3, {1, 2}}},
    {TJSAMP_444, {ColourModel::Yuv, 3, {1, 1}}},
    {TJSAMP_411, {ColourModel::Yuv, 3, {4, 1}}},
});

int sampling_code(const Components& components) {
  const auto* found = std::ranges::find(kSamplings, components, &JpegSampling::components);
  require(found != kSamplings.end(), "a JPEG is encoded from YUV, but the picture is RGB");
  return found->code;
}

/// Cameras and editors write files that draw these warnings, and no pixel is the worse for it.
bool is_harmless(std::string_view warning) {
  constexpr std::array kWords{"extraneous bytes", "JFIF revision", "Adobe color transform",
                              "Invalid SOS parameters"};
  return std::ranges::any_of(kWords,
                             [&](auto words) { return warning.find(words) != warning.npos; });
}

class Turbo {
 public:
  explicit Turbo(int purpose) : handle_(TURBO(tj3InitVersion)(purpose, TURBOJPEG_VERSION_NUMBER)) {
    if (handle_ == nullptr) throw std::bad_alloc();
  }
  ~Turbo() { TURBO(tj3Destroy)(handle_); }
  Turbo(const Turbo&) = delete;
  Turbo& operator=(const Turbo&) = delete;

  tjhandle handle() const { return handle_; }
  int get(int parameter) const { return TURBO(tj3Get)(handle_, parameter); }
  void set(int parameter, int value) const { check(TURBO(tj3Set)(handle_, parameter, value)); }

  void check(int status, bool bears_damage = false) const {
    if (status == 0) return;
    const bool is_warning = TURBO(tj3GetErrorCode)(handle_) == TJERR_WARNING;
    const std::string_view message = TURBO(tj3GetErrorStr)(handle_);
    require(is_warning && (bears_damage || is_harmless(message)), "the JPEG is not valid: {}",
            message);
  }

 private:
  tjhandle handle_;
};

void refuse_kind_if(bool condition, std::string_view kind) {
  if (!condition) return;
  fail(ACL_ERROR_UNSUPPORTED_JPEG,
       "a card decodes only baseline JPEG in YUV or grey, but this one is {}. Save it again, as "
       "Pillow's Image.open(old).convert(\"RGB\").save(new) does",
       kind);
}

JpegHeader read_header(const Turbo& turbo, Bytes file) {
  require(!file.empty(), "the JPEG is not valid: it is empty");
  turbo.set(TJPARAM_SAVEMARKERS, 0);
  turbo.check(TURBO(tj3DecompressHeader)(turbo.handle(), file.data(), file.size()), true);
  const Size size{turbo.get(TJPARAM_JPEGWIDTH), turbo.get(TJPARAM_JPEGHEIGHT)};
  const int colours = turbo.get(TJPARAM_COLORSPACE);
  require(size.width > 0 && size.height > 0, "the JPEG is not valid: it ends before its picture");
  refuse_kind_if(turbo.get(TJPARAM_PROGRESSIVE) == 1, "progressive");
  refuse_kind_if(turbo.get(TJPARAM_ARITHMETIC) == 1, "arithmetically coded");
  refuse_kind_if(turbo.get(TJPARAM_LOSSLESS) == 1, "lossless");
  refuse_kind_if(turbo.get(TJPARAM_PRECISION) != 8, "deeper than 8 bits");
  refuse_kind_if(colours == TJCS_RGB, "in RGB");
  refuse_kind_if(colours != TJCS_YCbCr && colours != TJCS_GRAY, "in CMYK");
  const auto* sampling =
      std::ranges::find(kSamplings, turbo.get(TJPARAM_SUBSAMP), &JpegSampling::code);
  refuse_kind_if(sampling == kSamplings.end(), "sampled in an unusual way");
  return {size, sampling->components};
}

/// Planes as the library takes them, in whole blocks of chroma.
struct Planes {
  Planes(const Components& components, Size size)
      : image(components, {round_up(size.width, components.chroma_block.width),
                           round_up(size.height, components.chroma_block.height)}) {
    for (int i = 0; i < components.count; ++i) place(i, image.planes[i]);
  }

  void place(int index, const BytePlane& plane) {
    image.planes[index] = plane;
    firsts[index] = plane.first;
    strides[index] = plane.row_stride;
  }

  ScratchImage image;
  std::array<uint8_t*, 3> firsts{};
  std::array<int, 3> strides{};
};

/// `write(handle, &first, &bytes)` compresses into a buffer that is large enough.
template <class Write>
std::vector<uint8_t> compress(Size size, const Components& components, int quality, Write write) {
  const Turbo turbo(TJINIT_COMPRESS);
  turbo.set(TJPARAM_QUALITY, quality);
  turbo.set(TJPARAM_SUBSAMP, sampling_code(components));
  turbo.set(TJPARAM_NOREALLOC, 1);
  size_t bytes = most_jpeg_bytes(size, components);
  const Scratch<uint8_t> buffer(bytes);
  uint8_t* first = buffer.data();
  turbo.check(write(turbo.handle(), &first, &bytes));
  return {first, first + bytes};
}

}  // namespace

JpegHeader read_jpeg_header(Bytes file) { return read_header(Turbo(TJINIT_DECOMPRESS), file); }

void decode_jpeg(Bytes file, const Image& target) {
  const Turbo turbo(TJINIT_DECOMPRESS);
  const JpegHeader header = read_header(turbo, file);
  Planes planes(header.components, header.size);
  if (planes.image.size == header.size && target.size == header.size &&
      target.planes[0].step == 1) {
    planes.place(0, target.planes[0]);  // Luma then needs no copy.
  }
  turbo.check(TURBO(tj3DecompressToYUVPlanes8)(turbo.handle(), file.data(), file.size(),
                                               planes.firsts.data(), planes.strides.data()));
  copy(planes.image.part({0, 0, header.size}), target);
}

void decode_jpeg_pixels(Bytes file, Size size, int channels, bool bears_damage, uint8_t* pixels) {
  const Turbo turbo(TJINIT_DECOMPRESS);
  const Size own = read_header(turbo, file).size;
  require(own == size, "the output must be {} x {} pixels, as the JPEG is, but is {} x {}",
          own.width, own.height, size.width, size.height);
  turbo.check(TURBO(tj3Decompress8)(turbo.handle(), file.data(), file.size(), pixels, 0,
                                    channels == 1 ? TJPF_GRAY : TJPF_RGB),
              bears_damage);
}

int64_t most_jpeg_bytes(Size size, const Components& components) {
  return TURBO(tj3JPEGBufSize)(size.width, size.height, sampling_code(components));
}

std::vector<uint8_t> encode_jpeg(const Image& source, int quality) {
  const Size size = source.size;
  return compress(size, source.components, quality, [&](tjhandle handle, auto... buffer) {
    const Planes planes(source.components, size);
    copy(source, planes.image);
    return TURBO(tj3CompressFromYUVPlanes8)(handle, planes.firsts.data(), size.width,
                                            planes.strides.data(), size.height, buffer...);
  });
}

std::vector<uint8_t> encode_jpeg_pixels(const uint8_t* pixels, Size size, int channels,
                                        int quality) {
  const bool is_grey = channels == 1;
  return compress(size, is_grey ? kGrey : kYuv420, quality, [&](tjhandle handle, auto... buffer) {
    return TURBO(tj3Compress8)(handle, pixels, size.width, 0, size.height,
                               is_grey ? TJPF_GRAY : TJPF_RGB, buffer...);
  });
}

}  // namespace uncanny::media
