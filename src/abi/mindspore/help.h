// All that the library does differently for MindSpore. See docs/internals/clients.md.
#pragma once

namespace uncanny::abi::mindspore {

/// For the moment when MindSpore loads its Ascend plugin, which is before it starts any thread
/// pool. Does nothing in a process without that plugin, or a second time.
void give_help() noexcept;

/// Throws if the process has the plugin, and would compute wrong gradients for lack of help.
void require_help();

}  // namespace uncanny::abi::mindspore
