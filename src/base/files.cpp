#include "base/files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <utility>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"

namespace uncanny {
namespace {

[[noreturn]] void cannot_read(const std::string& path, std::string_view why,
                              int code = ACL_ERROR_INVALID_FILE) {
  fail(code, "cannot read {:?}: {}", path, why);
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Opening a pipe would wait for its writer.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path_, error)) {
    cannot_read(path_, error ? error.message() : "it is not a regular file");
  }
  stream_.open(path_, std::ios::binary);
  if (!stream_) cannot_read(path_, std::strerror(errno));
  size_ = static_cast<int64_t>(std::filesystem::file_size(path_, error));
  if (error) cannot_read(path_, error.message());
}

void InputFile::read(int64_t offset, int64_t count, void* into) const {
  if (!stream_.seekg(offset).read(static_cast<char*>(into), count)) {
    cannot_read(path_, stream_.eof() ? "it ends early" : std::strerror(errno));
  }
}

std::string read_file(const std::string& path, int64_t most_bytes) {
  const InputFile file(path);
  if (file.size() > most_bytes) {
    cannot_read(path,
                format("it has {}, and the limit is {}", format_bytes(file.size()),
                       format_bytes(most_bytes)),
                ACL_ERROR_INVALID_FILE_SIZE);
  }
  std::string contents(file.size(), '\0');
  file.read(0, file.size(), contents.data());
  return contents;
}

std::string read_text_file(const std::string& path, int64_t most_bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path, most_bytes);
  if (text.find('\0') != std::string::npos) {
    cannot_read(path, "it is binary or UTF-16; save it as UTF-8 text");
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace uncanny
