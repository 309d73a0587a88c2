#include "graph/io/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"

namespace uncanny::graph {
namespace {

[[noreturn]] void cannot_read(const std::string& path, std::string_view why) {
  fail(ACL_ERROR_INVALID_FILE, "cannot read {:?}: {}", path, why);
}

/// A folder that cannot be made shows when the file is created.
void make_folders_for(const std::string& path) {
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    mkdir(path.substr(0, end).c_str(), 0777);
  }
}

bool write_all(int descriptor, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(descriptor, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) rest.remove_prefix(written);
    }
  }
  return fsync(descriptor) == 0;
}

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) cannot_read(path_, std::strerror(errno));
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    cannot_read(path_, "it is not a regular file");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(int64_t offset, int64_t count, void* into) const {
  for (int64_t done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(into) + done, count - done, offset + done);
    if (got == 0) cannot_read(path_, "it ends early");
    if (got < 0 && errno != EINTR) cannot_read(path_, std::strerror(errno));
    if (got > 0) done += got;
  }
}

FileLock::FileLock(const std::string& path) {
  make_folders_for(path);
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  int error = descriptor_ < 0 ? errno : EINTR;
  while (descriptor_ >= 0 && error == EINTR) error = flock(descriptor_, LOCK_EX) == 0 ? 0 : errno;
  if (error == 0) return;
  if (descriptor_ >= 0) close(descriptor_);
  fail(ACL_ERROR_WRITE_FILE, "cannot lock {:?}: {}", path, std::strerror(error));
}

FileLock::~FileLock() { close(descriptor_); }

std::string read_file(const std::string& path, int64_t most_bytes) {
  const InputFile file(path);
  if (file.size() > most_bytes) {
    cannot_read(path, format("it has {}, and the limit is {}", format_bytes(file.size()),
                             format_bytes(most_bytes)));
  }
  std::string contents(file.size(), '\0');
  file.read(0, file.size(), contents.data());
  return contents;
}

std::string read_text_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path, int64_t{1} << 20);
  if (text.find('\0') != std::string::npos) {
    cannot_read(path, "it is binary or UTF-16; save it as UTF-8 text");
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

void replace_file(const std::string& path, std::span<const std::string_view> pieces) {
  make_folders_for(path);
  const std::string draft = format("{}/.uncanny-{}-{}", folder_of(path), getpid(), clock());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  int error = descriptor < 0 || !write_all(descriptor, pieces) ? errno : 0;
  if (descriptor >= 0 && close(descriptor) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  if (descriptor >= 0) unlink(draft.c_str());
  fail(ACL_ERROR_WRITE_FILE, "cannot write {:?}: {}", path, std::strerror(error));
}

void replace_file(const std::string& path, std::string_view contents) {
  replace_file(path, std::span(&contents, 1));
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) cannot_read(path, std::strerror(errno));
  return resolved.data();
}

}  // namespace uncanny::graph
