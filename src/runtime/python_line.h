// The line of the user's Python program that is running, as "train.py:8". It is that of the
// innermost frame which is not an installed package's or the standard library's.
#pragma once

#include <string>

namespace uncanny::runtime {

/// The calling thread's, or nothing. It takes the interpreter's lock, so hold no other.
std::string python_line();

/// If this is the main thread of a Python program, has the interpreter print the user's current
/// line at its next opportunity. Safe without the interpreter's lock, which clients give up.
void print_python_line_soon();

}  // namespace uncanny::runtime
