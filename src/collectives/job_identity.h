// Which job a process belongs to. A rank table does not say: any number of jobs may read one.
#pragma once

#include <cstdint>
#include <vector>

namespace uncanny::collectives {

/// Two ranks of a table are taken for one job's if they have a key in common. Nearest kin come
/// first.
///
/// UNCANNY_JOB settles it. Otherwise the ranks must see the same cards, have the same settings from
/// their launcher, and have been started by one process.
std::vector<uint64_t> job_keys(int size, int rank);

/// Whether the user or the launcher has given the job a name or a port of its own. If not, two jobs
/// that one process started have the same keys.
bool job_is_named();

}  // namespace uncanny::collectives
