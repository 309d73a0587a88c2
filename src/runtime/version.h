// The releases that Uncanny poses as. Clients choose their code paths by these.
#pragma once

#include <string_view>

namespace uncanny::runtime {

constexpr std::string_view kCannVersion = "9.1.0";
constexpr std::string_view kDriverVersion = "26.1.0";

}  // namespace uncanny::runtime
