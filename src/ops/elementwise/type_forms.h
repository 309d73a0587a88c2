// The two signatures that most elementwise types have.
#pragma once

#include "ops/schema/declare.h"

/// y = function(x).
#define UNARY_TYPE(Name, function) \
  OP_TYPE(Name, (Lazy, x), (Out, y)) { return function(x); }

/// y = function(x1, x2).
#define BINARY_TYPE(Name, function) \
  OP_TYPE(Name, (Lazy, x1), (Lazy, x2), (Out, y)) { return function(x1, x2); }
