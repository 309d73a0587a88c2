// The rules and findings that a project has chosen to live with. See docs/reference/report.md.
#pragma once

#include <string>
#include <string_view>

namespace uncanny::runtime {

/// Makes a rule's name known, while the library loads. The text must last as long as the process.
void allow_waiver(std::string_view name);

/// Reads the file, if there is one and it has not been read. Throws if it is malformed, or has a
/// name that is not known.
void load_waivers();

/// `subject` is an operator, with or without "aclnn", or nothing.
bool is_waived(std::string_view name, std::string_view subject);

/// The line that would waive just this, such as "types:Expm1". The name must be known.
std::string waiver_for(std::string_view name, std::string_view subject);

}  // namespace uncanny::runtime
