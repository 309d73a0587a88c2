// How the results of convolutions lie in memory.
#pragma once

#include <string_view>

namespace uncanny::graph {

/// The attribute in which a pass names the layout of a convolution's result. It changes only how
/// the values lie in memory and the order of sums, so an unknown name is passed over.
constexpr std::string_view kLayoutHint = "_layout";
constexpr std::string_view kChannelsLast = "channels_last";

/// The attribute that holds the ops::Place of a result which will be joined with others.
constexpr std::string_view kPlaceHint = "_place";

}  // namespace uncanny::graph
