#pragma once

namespace uncanny::collectives {

/// Owns a file descriptor, which a forked child closes at once. So a socket's peer sees it end when
/// this process does.
class PrivateDescriptor {
 public:
  explicit PrivateDescriptor(int number);
  ~PrivateDescriptor();
  PrivateDescriptor(const PrivateDescriptor&) = delete;
  PrivateDescriptor& operator=(const PrivateDescriptor&) = delete;

  int get() const { return number_; }

 private:
  friend struct OpenDescriptors;

  int number_;
};

}  // namespace uncanny::collectives
