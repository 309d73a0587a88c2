// Another name that kernels include.
#pragma once

#include "../pto-inst.hpp"
