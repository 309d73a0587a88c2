// Reading files whole, and replacing them atomically.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace uncanny::graph {

/// A regular file, open for reading. Failures have the code ACL_ERROR_INVALID_FILE.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  int64_t size() const { return size_; }
  void read(int64_t offset, int64_t count, void* into) const;

 private:
  std::string path_;
  int descriptor_;
  int64_t size_ = 0;
};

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

/// Refuses a file of more than `most_bytes`.
std::string read_file(const std::string& path, int64_t most_bytes);

/// A configuration file of up to 1 MiB, without its byte order mark.
std::string read_text_file(const std::string& path);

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
