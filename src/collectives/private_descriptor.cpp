#include "collectives/private_descriptor.h"

#include <unistd.h>

#include <set>
#include <utility>

#include "runtime/locked.h"

namespace uncanny::collectives {

struct OpenDescriptors {
  void after_fork() {
    for (PrivateDescriptor* each : std::exchange(all, {})) close(std::exchange(each->number_, -1));
  }

  std::set<PrivateDescriptor*> all;
};

PrivateDescriptor::PrivateDescriptor(int number) : number_(number) {
  runtime::Locked<OpenDescriptors>()->all.insert(this);
}

PrivateDescriptor::~PrivateDescriptor() {
  if (runtime::Locked<OpenDescriptors>()->all.erase(this) != 0) close(number_);
}

}  // namespace uncanny::collectives
