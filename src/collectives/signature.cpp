#include "collectives/signature.h"

#include <array>

namespace uncanny::collectives {

const char* name_of(Kind kind) {
  constexpr std::array kNames = {
      "HcclAllReduce", "HcclReduce",   "HcclReduceScatter", "HcclBroadcast", "HcclAllGather",
      "HcclScatter",   "HcclAlltoAll", "HcclBarrier",       "HcclSend",      "HcclRecv"};
  return kNames.at(static_cast<size_t>(kind));
}

bool Signature::matches(const Signature& other) const {
  const bool counts_agree = count == other.count || count < 0 || other.count < 0;
  return kind == other.kind && dtype == other.dtype && reduction == other.reduction &&
         root == other.root && tag == other.tag && counts_agree;
}

std::string Signature::describe() const {
  constexpr std::array kReductions = {", op=sum", ", op=prod", ", op=max", ", op=min", ""};
  if (kind == Kind::Barrier) return format("{}()", name_of(kind));
  const std::string amount = count < 0 ? "counts by rank" : format("count={}", count);
  return uncanny::format("{}({}, {}{}{}{})", name_of(kind), amount, dtype,
                         kReductions.at(static_cast<size_t>(reduction)),
                         root < 0 ? "" : format(", root={}", root),
                         tag == 0 ? "" : format(", tag={}", tag));
}

}  // namespace uncanny::collectives
