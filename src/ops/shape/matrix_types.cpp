// The types for triangles and diagonals.

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {

OP_TYPE(Tril, (In, x), (Out, y), (Int, diagonal, 0)) { return tril(x, diagonal); }
OP_TYPE(Triu, (In, x), (Out, y), (Int, diagonal, 0)) { return triu(x, diagonal); }

}  // namespace uncanny::ops
