// The operators that change the levels of pixels.

#include "dvpp/operators/declare.h"

namespace uncanny::ops {
namespace {

/// By OpenCV's code: the channels of the input, and which of them make the output. A "g" is the
/// grey of the three before it, and an "a" is opaque.
struct ColourConversion {
  int64_t channels;
  std::string_view output;
};

constexpr auto kConversions = std::to_array<ColourConversion>({{3, "012a"},
                                                               {4, "012"},
                                                               {3, "210a"},
                                                               {4, "210"},
                                                               {3, "210"},
                                                               {4, "2103"},
                                                               {3, "210g"},
                                                               {3, "012g"},
                                                               {1, "000"},
                                                               {1, "000a"},
                                                               {4, "210g"},
                                                               {4, "012g"}});

}  // namespace

DVPP_OPERATOR(AdjustBrightness, (StoredIn, self), (float, factor), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, enhance(x, 0, factor));
}

DVPP_OPERATOR(AdjustContrast, (StoredIn, self), (float, factor), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, enhance(x, mean(grey_of(x), {2, 3}, Keep::Axes), factor));
}

DVPP_OPERATOR(AdjustSaturation, (StoredIn, self), (float, factor), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, enhance(x, grey_of(x), factor));
}

DVPP_OPERATOR(AdjustSharpness, (StoredIn, self), (float, factor), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, enhance(x, softened(x), factor));
}

DVPP_OPERATOR(AdjustHue, (StoredIn, self), (float, factor), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, turn_hue(x, factor));
}

DVPP_OPERATOR(AutoContrast, (StoredIn, self), (FloatList, cutoff), (IntList, ignore),
              (StoredOut, out)) {
  const Tensor x = image_of(self);
  require(cutoff.size() == 1 || cutoff.size() == 2, "cutoff must have 1 or 2 values, but has {}",
          cutoff.size());
  store_image(out, self, auto_contrast(x, {cutoff.front(), cutoff.back()}, ignore));
}

DVPP_OPERATOR(Equalize, (StoredIn, self), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, equalize(x));
}

DVPP_OPERATOR(Invert, (StoredIn, self), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, white_of(x) - x);
}

DVPP_OPERATOR(Posterize, (StoredIn, self), (int32_t, bits), (StoredOut, out)) {
  const Tensor x = image_of(self);
  require_dtype(x, {DType::UInt8});
  require(bits >= 0 && bits <= 8, "bits must be from 0 to 8, but is {}", bits);
  const double unit = 256 >> bits;
  store_image(out, self, floor(x / unit) * unit);
}

DVPP_OPERATOR(Solarize, (StoredIn, self), (FloatList, threshold), (StoredOut, out)) {
  const Tensor x = image_of(self);
  require(threshold.size() == 2 && threshold[0] <= threshold[1],
          "threshold must be a lowest and a highest level");
  const double highest = threshold[0] == threshold[1] ? white_of(x) : threshold[1];
  const Expr level = cast(x, DType::Float32);
  store_image(
      out, self,
      where(logical_and(level >= threshold[0], level <= highest), white_of(x) - level, level));
}

DVPP_OPERATOR(Normalize, (StoredIn, self), (FloatList, mean), (FloatList, deviation),
              (StoredOut, out)) {
  const Tensor x = image_of(self);
  require_dtype(out.storage, {DType::Float32});
  store(image_of(out), (x - per_channel(mean, x, "mean")) / per_channel(deviation, x, "std"));
}

DVPP_OPERATOR(ImgToTensor, (StoredIn, self), (StoredOut, out)) {
  const Tensor x = image_of(self);
  require_dtype(x, {DType::UInt8});
  require_dtype(out.storage, {DType::Float32});
  store(image_of(out), x / 255);
}

DVPP_OPERATOR(RgbToGrayscale, (StoredIn, self), (uint32_t, outputChannelsNum), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, eval(grey_of(x)).expand(x.shape.with(1, outputChannelsNum)));
}

DVPP_OPERATOR(ConvertColor, (StoredIn, self), (int, convertMode), (StoredOut, out)) {
  const Tensor x = image_of(self, {.takes_alpha = true});
  require(convertMode >= 0 && convertMode < std::ssize(kConversions),
          "convertMode must be from 0 to 11, but is {}", convertMode);
  const auto [channels, output] = kConversions[convertMode];
  require(x.shape[1] == channels, "self must have {} channels for this mode, but has {}", channels,
          x.shape[1]);
  Tensors planes;
  for (const char source : output) {
    if (source == 'g') return store_image(out, self, grey_of(cat(planes, 1)));
    planes.push_back(source == 'a' ? full(x.shape.with(1, 1), white_of(x), x.dtype)
                                   : x.narrow(1, source - '0', 1));
  }
  store_image(out, self, cat(planes, 1));
}

}  // namespace uncanny::ops
