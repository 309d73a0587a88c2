// The operator packages that this process uses. See docs/reference/operator-projects.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/packages/definition.h"

namespace uncanny::ops::packages {

struct Installed {
  Definition definition;
  OpType type;
};

/// The packages' folders, the foremost first. As on a card, the first call fixes them for the
/// process, and each route makes one when it first plans an operator.
const std::vector<std::string>& folders();

/// Both load the packages. Null if none has the operator.
const Installed* find(std::string_view type);
std::vector<const Installed*> all();

/// Why a package's operator may be missing, to end a message with: "; ...". Empty if no package is
/// late or unusable.
std::string explain_absence();

}  // namespace uncanny::ops::packages
