// The rules and findings that a project has chosen to live with. See docs/reference/report.md.
#pragma once

#include <string>
#include <string_view>

namespace uncanny::runtime {

/// Reads the file, if there is one and it has not been read. Throws if it is malformed.
void load_waivers();

/// `subject` is an operator, with or without "aclnn", or nothing.
bool is_waived(std::string_view name, std::string_view subject);

/// The line that would waive just this, such as "types:Expm1".
std::string waiver_for(std::string_view name, std::string_view subject);

}  // namespace uncanny::runtime
