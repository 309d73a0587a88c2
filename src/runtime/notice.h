// What Uncanny has to say of how a program would fare on a card. A notice goes to standard error,
// and to the journal that `uncanny report` reads.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace uncanny::runtime {

struct Notice {
  enum class Kind : uint8_t {
    Refusal,       ///< A card refuses the call.
    Doubt,         ///< A card may refuse it, or get it wrong.
    Finding,       ///< The checker's.
    Overflow,      ///< An operator saturated, or made an infinity or a NaN.
    ClientDefect,  ///< Uncanny makes up for a client's mistake, and a card would not.
    Meaningless,   ///< A dry run gave the host a value that it had not computed.
    Error,         ///< A call failed. The program may well have expected that.
    Output,        ///< The subject is how many bytes standard error had at this line.
  };

  Kind kind;
  std::string_view name;  ///< By which it is waived.
  std::string subject;    ///< Usually an operator.
  std::string message;
};

/// The folder that UNCANNY_JOURNAL names, or nothing.
const std::string& journal_folder();

/// Adds to the journal, if there is one. Takes no lock.
void write_to_journal(const Notice& notice, std::string_view line);

/// The same with the user's line, once for each line. Hold no lock.
void record(const Notice& notice);

/// Records it, and unless it is waived, prints the first of each name and subject.
void announce(const Notice& notice);

}  // namespace uncanny::runtime
