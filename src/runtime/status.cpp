#include "runtime/status.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "runtime/chip.h"

namespace uncanny::runtime {
namespace {

constexpr const char* kFileName = "uncanny-status";

/// This process's status, in memory that others can read if the system allows it.
class OwnStatus {
 public:
  static Status& get() { return *instance().status_; }

 private:
  static OwnStatus& instance() {
    static auto* own = new OwnStatus;
    return *own;
  }

  OwnStatus() {
    chip().name.copy(unshared_.chip.data(), unshared_.chip.size() - 1);
    unshared_.memory_per_card = device_memory();
    for (int i = 0; i < device_count(); ++i) unshared_.devices[i].card = physical_device(i);
    share();
    pthread_atfork([] { instance().before_fork(); }, nullptr, [] { instance().in_child(); });
  }

  void share() {
    constexpr unsigned kCloseOnExec = 1;
    file_ = static_cast<int>(syscall(SYS_memfd_create, kFileName, kCloseOnExec));
    if (file_ < 0 || ftruncate(file_, sizeof(Status)) != 0) return;
    void* memory = mmap(nullptr, sizeof(Status), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    if (memory != MAP_FAILED) status_ = new (memory) Status(unshared_);
  }

  void before_fork() {
    if (status_ == &unshared_) return;
    for (int i = 0; i < kMaxDevices; ++i) unshared_.devices[i].memory = memory_in_use(i);
  }

  /// A child counts on from its parent's figures, in private.
  void in_child() {
    if (file_ >= 0) close(std::exchange(file_, -1));
    status_ = &unshared_;
    for (Status::Device& device : unshared_.devices) device.busy_streams = 0;
  }

  Status unshared_;
  Status* status_ = &unshared_;
  int file_ = -1;
};

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) names.emplace_back(entry->d_name);
  closedir(folder);
  return names;
}

/// Returns the number of bytes read, or -1.
ssize_t read_file(const std::string& path, void* buffer, size_t bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return -1;
  const ssize_t got = pread(file, buffer, bytes, 0);
  close(file);
  return got;
}

bool is_status_file(const std::string& link) {
  std::array<char, 64> target{};
  return readlink(link.c_str(), target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()).starts_with(format("/memfd:{}", kFileName));
}

std::string process_name(int64_t pid) {
  std::array<char, 32> name{};
  read_file(format("/proc/{}/comm", pid), name.data(), name.size() - 1);
  return std::string(trim(name.data()));
}

}  // namespace

void publish_status() { OwnStatus::get(); }

std::atomic_ref<uint64_t> memory_in_use(int device) {
  return std::atomic_ref(OwnStatus::get().devices[device].memory);
}

std::atomic_ref<int64_t> busy_streams(int device) {
  return std::atomic_ref(OwnStatus::get().devices[device].busy_streams);
}

std::vector<Client> find_clients() {
  std::vector<Client> clients;
  for (const std::string& process : list_folder("/proc")) {
    const auto pid = parse_integer(process);
    if (!pid) continue;
    for (const std::string& file : list_folder(format("/proc/{}/fd", *pid))) {
      std::string link = format("/proc/{}/fd/{}", *pid, file);
      if (!is_status_file(link)) continue;
      clients.push_back({static_cast<int>(*pid), process_name(*pid), std::move(link)});
      break;
    }
  }
  return clients;
}

bool read_status(const Client& client, Status& status) {
  const ssize_t got = read_file(client.status_file, &status, sizeof status);
  status.chip.back() = '\0';
  return got == sizeof status && status.format == Status::kFormat;
}

uint64_t memory_of_other_processes(int card) {
  uint64_t bytes = 0;
  Status status;
  for (const Client& client : find_clients()) {
    if (client.pid == getpid() || !read_status(client, status)) continue;
    for (const Status::Device& device : status.devices) {
      if (device.card == card) bytes += device.memory;
    }
  }
  return bytes;
}

}  // namespace uncanny::runtime
