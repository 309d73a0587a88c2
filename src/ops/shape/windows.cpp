// Sliding windows, and their gradients. A gradient takes the same windows of the input's positions,
// and adds each value at the position that it came from.

#include "ops/shape/windows.h"

#include "ops/aclnn/entry.h"
#include "ops/indexing/selection.h"

namespace uncanny::ops {
namespace {

Dims checked_pair(const char* name, const Dims& values, int64_t least) {
  constexpr int64_t kMost = (int64_t{1} << 31) - 1;
  const bool fits = (values.size() == 1 || values.size() == 2) && values[0] >= least &&
                    values[-1] >= least && values[0] <= kMost && values[-1] <= kMost;
  require(fits, "{} must be two numbers in [{}, 2^31), but is {}", name, least, values);
  return {values[0], values[-1]};
}

/// Views [..., height, width] as [..., kernel height, kernel width, rows, columns].
Tensor patches_of(Tensor padded, const Patches& patches) {
  for (int i = 0; i < 2; ++i) {
    const int64_t reach = (patches.kernel[i] - 1) * patches.dilation[i] + 1;
    padded = padded.unfold(-2, reach, patches.stride[i])
                 .narrow(-1, 0, patches.kernel[i], patches.dilation[i]);
  }
  return padded.transpose(-4, -2).transpose(-3, -1);
}

/// [..., channels * kernel area, patches], for images whose leading axes are `planes`.
Dims column_shape(const Dims& planes, const Dims& patches) {
  return join(planes.slice(0, -1),
              {planes[-1] * patches[-4] * patches[-3], patches[-2] * patches[-1]});
}

}  // namespace

Patches::Patches(const Dims& kernel_size, const Dims& gaps, const Dims& margins, const Dims& steps)
    : kernel(checked_pair("kernelSize", kernel_size, 1)),
      dilation(checked_pair("dilation", gaps, 1)),
      padding(checked_pair("padding", margins, 0)),
      stride(checked_pair("stride", steps, 1)) {}

Tensor image_to_columns(const Tensor& image, const Patches& patches) {
  require_rank(image, 3, 4);
  const bool is_padded = patches.padding != Dims{0, 0};
  const Tensor view =
      patches_of(is_padded ? pad(image, patches.padding, patches.padding) : image, patches);
  return eval(view).reshape(column_shape(image.shape.slice(0, -2), view.shape));
}

Tensor columns_to_image(const Tensor& columns, const Dims& planes, const Dims& image_size,
                        const Patches& patches) {
  const Dims size = checked_pair("inputSize", image_size, 0);
  const Dims padded{size[0] + 2 * patches.padding[0], size[1] + 2 * patches.padding[1]};
  const Tensor positions = patches_of(iota(padded.product()).reshape(padded), patches);
  require_shape(columns, column_shape(planes, positions.shape));

  const Tensor totals = zeros(join(planes, {padded.product()}), compute_type(columns.dtype));
  const Selection sources = Selection::slices(totals, -1, positions);
  sources.write(columns.reshape(sources.shape()), Combine::Add);
  return totals.split_axis(-1, padded)
      .narrow(-2, patches.padding[0], size[0])
      .narrow(-1, patches.padding[1], size[1]);
}

ACLNN(Im2col, (In, self), (DimList, kernelSize), (DimList, dilation), (DimList, padding),
      (DimList, stride), (Out, out)) {
  store(out, image_to_columns(self, {kernelSize, dilation, padding, stride}));
}

ACLNN(Im2colBackward, (In, gradOutput), (DimList, inputSize), (DimList, kernelSize),
      (DimList, dilation), (DimList, padding), (DimList, stride), (Out, out)) {
  require_rank(out, 3, 4);
  const Patches patches(kernelSize, dilation, padding, stride);
  store(out,
        cast(columns_to_image(gradOutput, out.shape.slice(0, -2), inputSize, patches), out.dtype));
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

}  // namespace uncanny::ops
