// Sliding windows, and their gradients. A gradient takes the same windows of the input's positions,
// and adds each value at the position that it came from.

#include "ops/aclnn/entry.h"
#include "ops/indexing/selection.h"

namespace uncanny::ops {
namespace {

/// The geometry of two-dimensional patches.
struct Patches {
  Dims kernel, dilation, padding, stride;

  Patches(const Dims& kernel_size, const Dims& gaps, const Dims& margins, const Dims& steps)
      : kernel(pair("kernelSize", kernel_size, 1)),
        dilation(pair("dilation", gaps, 1)),
        padding(pair("padding", margins, 0)),
        stride(pair("stride", steps, 1)) {}

  /// Views [..., height, width] as [..., kernel height, kernel width, rows, columns].
  Tensor of(Tensor padded) const {
    for (int i = 0; i < 2; ++i) {
      const int64_t reach = (kernel[i] - 1) * dilation[i] + 1;
      padded = padded.unfold(-2, reach, stride[i]).narrow(-1, 0, kernel[i], dilation[i]);
    }
    return padded.transpose(-4, -2).transpose(-3, -1);
  }

  static Dims pair(const char* name, const Dims& values, int64_t least) {
    constexpr int64_t kMost = (int64_t{1} << 31) - 1;
    const bool fits = (values.size() == 1 || values.size() == 2) && values[0] >= least &&
                      values[-1] >= least && values[0] <= kMost && values[-1] <= kMost;
    require(fits, "{} must be two numbers in [{}, 2^31), but is {}", name, least, values);
    return {values[0], values[-1]};
  }
};

/// The shape [..., channels * kernel area, patches] of the columns of an image.
Dims column_shape(const Dims& image, const Dims& patches) {
  return join(image.slice(0, -3),
              {image[-3] * patches[-4] * patches[-3], patches[-2] * patches[-1]});
}

}  // namespace

ACLNN(Im2col, (In, self), (DimList, kernelSize), (DimList, dilation), (DimList, padding),
      (DimList, stride), (Out, out)) {
  require_rank(self, 3, 4);
  const Patches patches(kernelSize, dilation, padding, stride);
  const bool is_padded = patches.padding != Dims{0, 0};
  const Tensor view = patches.of(is_padded ? pad(self, patches.padding, patches.padding) : self);
  store(out, eval(view).reshape(column_shape(self.shape, view.shape)));
}

ACLNN(Im2colBackward, (In, gradOutput), (DimList, inputSize), (DimList, kernelSize),
      (DimList, dilation), (DimList, padding), (DimList, stride), (Out, out)) {
  require_rank(out, 3, 4);
  const Patches patches(kernelSize, dilation, padding, stride);
  const Dims size = Patches::pair("inputSize", inputSize, 0);
  const Dims planes = out.shape.slice(0, -2);
  const Dims padded{size[0] + 2 * patches.padding[0], size[1] + 2 * patches.padding[1]};
  const Tensor positions = patches.of(iota(padded.product()).reshape(padded));
  require_shape(gradOutput, column_shape(out.shape, positions.shape));

  const Tensor totals = zeros(join(planes, {padded.product()}), compute_type(out.dtype));
  const Selection sources = Selection::slices(totals, -1, positions);
  sources.write(gradOutput.reshape(sources.shape()), Combine::Add);
  store(out, cast(totals.split_axis(-1, padded)
                      .narrow(-2, patches.padding[0], size[0])
                      .narrow(-1, patches.padding[1], size[1]),
                  out.dtype));
}

ACLNN(UnfoldGrad, (In, gradOut), (DimList, inputSizes), (int64_t, dim), (int64_t, size),
      (int64_t, step), (Out, gradIn)) {
  require_shape(gradIn, inputSizes);
  const int64_t axis = wrap_axis(dim, gradIn.rank());
  const Tensor positions = iota(gradIn.size(axis)).unfold(0, size, step);
  const Selection sources = Selection::slices(gradIn, axis, positions);
  assign(gradIn, 0);
  if (sources.shape().product() == 0) return;
  const Tensor windows =
      gradIn.rank() == 0 ? gradOut.unsqueeze(0) : gradOut.move_axis(-1, axis + 1);
  require_shape(windows, sources.shape());
  sources.write(windows, Combine::Add);
}

// The GE types keep the channels and the places in a patch on axes of their own.
}  // namespace uncanny::ops
