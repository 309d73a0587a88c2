// Replacing files atomically, and paths.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"

namespace uncanny::graph {

/// While it lives, nobody else has the lock of this path. It makes the file and its folder if need
/// be, and waits for its turn. Failures have the code ACL_ERROR_WRITE_FILE.
class FileLock {
 public:
  explicit FileLock(const std::string& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  int descriptor_ = -1;
};

/// Writes the pieces, making the folder if need be. On failure, which has the code
/// ACL_ERROR_WRITE_FILE, a file that was there stays as it was.
void replace_file(const std::string& path, std::span<const std::string_view> pieces);
void replace_file(const std::string& path, std::string_view contents);

bool file_exists(const std::string& path);

/// The folder that holds a path: "." if it names none.
std::string folder_of(const std::string& path);

/// The absolute path of an existing file, with links resolved.
std::string real_path(const std::string& path);

}  // namespace uncanny::graph
