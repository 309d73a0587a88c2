#pragma once

#include <memory>
#include <string>

#include "collectives/communicator.h"

namespace uncanny::collectives {

/// Joins the ranks of this job that read the same rank table: JSON of at most 4 MiB, with one
/// server.
std::shared_ptr<Communicator> join_by_table(const std::string& path, int64_t rank,
                                            std::string name);

}  // namespace uncanny::collectives
