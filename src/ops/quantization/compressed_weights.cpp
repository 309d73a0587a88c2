// The 310P's products with compressed Int8 weights.
//
// A card's compressed format is not public, so Uncanny has one of its own, as for .om files. It
// saves no memory: the weight is the FRACTAL_NZ tiles of the [n, k] matrix as they are, and each
// entry of the index is a signature, by which a card's data is told apart and refused.

#include <string_view>

#include "acl/acl_base.h"
#include "base/integer_math.h"
#include "base/text.h"
#include "ops/aclnn/entry.h"
#include "ops/formats/blocked.h"
#include "ops/quantization/products.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr std::string_view kSignature = "UNCANNY1";
constexpr int64_t kEntryBytes = kSignature.size();

/// An entry of the index covers a square of tiles with this side.
constexpr int64_t kTilesPerSide = 8;

constexpr std::string_view kOfACard =
    "Uncanny cannot read weights that CANN compressed, since that format is not public. Compress "
    "them with Uncanny's operator type CompressFcOp, or use the uncompressed model";

int64_t index_entries(const Dims& tiles) {
  return ceil_div(tiles[0], kTilesPerSide) * ceil_div(tiles[1], kTilesPerSide);
}

/// The [depth, columns] matrix. A step faults unless the index is ours.
Tensor decompressed(const Tensor& weight, const Tensor& index, int64_t depth, int64_t columns) {
  require_dtype(weight, {DType::Int8});
  require_dtype(index, {DType::Int8, DType::UInt8});
  const Dims tiles = fractal_nz_shape({columns, depth}, tile_width(DType::Int8));
  const int64_t index_bytes = index_entries(tiles) * kEntryBytes;
  require(weight.numel() == tiles.product() && index.numel() == index_bytes,
          "x2 and compressIndex must have {} and {} bytes, but have {} and {}. {}", tiles.product(),
          index_bytes, weight.numel(), index.numel(), kOfACard);
  const Tensor entries = dense(index);
  step({entries}, {}, [=](const Frame& frame) {
    const std::string_view bytes(frame.in<char>(entries), index_bytes);
    for (int64_t start = 0; start < index_bytes; start += kEntryBytes) {
      if (!bytes.substr(start).starts_with(kSignature)) {
        fault("compressIndex lacks Uncanny's signature. {}", kOfACard);
      }
    }
  });
  return from_blocked(dense(weight).reshape(tiles), ACL_FORMAT_FRACTAL_NZ, {columns, depth})
      .transpose();
}

}  // namespace

/// `weight` shows the tiles: [k / 32, n / 16, 16, 32]. The attributes tune a card's compression.
OP_TYPE(CompressFcOp, (In, weight), (Out, weight_compress), (Out, compress_index),
        (Out, compress_info), (Ignored<IntList>, compress_parameters, {}),
        (Ignored<Text>, alg, "weight_unzip")) {
  require_dtype(weight, {DType::Int8});
  require_rank(weight, 4);
  require_shape(weight, join(weight.shape.slice(0, 2), {16, tile_width(DType::Int8)}));
  const Tensor entry = constant(kSignature.data(), {kEntryBytes}, DType::UInt8);
  return {eval(weight).flatten(),
          eval(entry.expand({index_entries(weight.shape), kEntryBytes})).flatten(),
          eval(constant({kTilesPerSide, kTilesPerSide, weight.numel()}), DType::UInt32)};
}

/// `compressInfo` holds the sides of a square of tiles, then k and n, and the order of the squares.
ACLNN(MatmulCompressDequant, (In, x1), (In, x2), (In, compressIndex), (In, bias), (In, deqScale),
      (MaybeIn, offsetW), (int, offsetX), (IntList, compressInfo), (Out, out)) {
  require_dtype(x1, {DType::Int8});
  require_rank(x1, 2);
  require_dtype(bias, {DType::Int32});
  require_dtype(out, {DType::Float16});
  require_rank(out, 2);
  require(!offsetW.defined() && offsetX == 0, "offsetW must be null, and offsetX 0");
  const int64_t depth = x1.shape[1];
  const int64_t columns = out.shape[1];
  require(compressInfo == Ints{kTilesPerSide, kTilesPerSide, depth, columns, 1},
          "compressInfo must be [{0}, {0}, {1}, {2}, 1], but is {3}", kTilesPerSide, depth, columns,
          format_list(compressInfo));
  require(bias.numel() == columns, "bias must have {} values, but has shape {}", columns,
          bias.shape);
  store(out, quantized_product({.x = x1,
                                .weight = decompressed(x2, compressIndex, depth, columns),
                                .scale = deqScale.flatten(),
                                .bias = bias.flatten()},
                               out.dtype));
}

}  // namespace uncanny::ops
