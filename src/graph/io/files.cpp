#include "graph/io/files.h"

#include <fcntl.h>
#include <sys/file.h>

#include <unistd.h>

#include <cerrno>

#include <cstdio>

#include <cstring>
#include <ctime>
#include <filesystem>

#include "acl/error_codes/acl_error_codes.h"
#include "base/error.h"

namespace uncanny::graph {
namespace {

/// A folder that cannot be made shows when the file is created.
void make_folders_for(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(folder_of(path), ignored);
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
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  if (error) fail(ACL_ERROR_INVALID_FILE, "cannot read {:?}: {}", path, error.message());
  return resolved;
}

}  // namespace uncanny::graph
