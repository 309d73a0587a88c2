// Reading the files that users name. Failures have the code ACL_ERROR_INVALID_FILE, or
// ACL_ERROR_INVALID_FILE_SIZE for one that is past its limit.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace uncanny {

/// A regular file, open for reading.
class InputFile {
 public:
  explicit InputFile(std::string path);

  int64_t size() const { return size_; }
  void read(int64_t offset, int64_t count, void* into) const;

 private:
  std::string path_;
  mutable std::ifstream stream_;
  int64_t size_ = 0;
};

/// Refuses a file of more than `most_bytes` before it reads any of it.
std::string read_file(const std::string& path, int64_t most_bytes);

/// A configuration file in UTF-8, without its byte order mark.
std::string read_text_file(const std::string& path, int64_t most_bytes = int64_t{1} << 20);

}  // namespace uncanny
