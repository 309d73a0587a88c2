// Sorting and merging, which go by falling score, and TopK.
#pragma once

#include "rows.h"

namespace AscendC {
namespace machine {

/// What the sorting instructions work on.
template <class T>
struct alignas(8) SortRecord {
  T score;
  alignas(4) uint32_t index;
};

/// The older chips' record: a box, its score, its label and two spare fields.
template <class T>
struct Proposal {
  T box[4];
  T score;
  T rest[3];
};

}  // namespace machine

constexpr uint32_t kSortRun = 32;

/// Pairs scores with indices, and orders each 32 by falling score.
template <class T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indices, int32_t repeats, Site site = Site()) {
  const uint32_t count = repeats * kSortRun;
  const T* score = machine::elements("Sort32", scores, count, false, site);
  const uint32_t* index = machine::elements("Sort32", indices, count, false, site);
  auto* records = machine::elements(
      "Sort32", dst.template ReinterpretCast<machine::SortRecord<T>>(), count, true, site);
  for (uint32_t i = count; i-- > 0;) records[i] = {score[i], index[i]};
  uncanny_aicore_sort(dst.operand(), count, kSortRun, site);
}

/// On this chip, scores need no preparing.
template <class T>
void Concat(LocalTensor<T>& prepared, const LocalTensor<T>& scores, const LocalTensor<T>& /*room*/,
            int32_t /*repeats*/) {
  prepared = scores;
}

template <class T, bool kWhole>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indices, const LocalTensor<T>& /*room*/, int32_t repeats,
          Site site = Site()) {
  Sort32(dst, scores, indices, repeats, site);
  if (kWhole) uncanny_aicore_sort(dst.operand(), repeats * kSortRun, repeats * kSortRun, site);
}

template <class T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
             const LocalTensor<T>& sorted, int32_t repeats, Site site = Site()) {
  const uint32_t count = repeats * kSortRun;
  const auto* records = machine::elements(
      "Extract", sorted.template ReinterpretCast<machine::SortRecord<T>>(), count, false, site);
  T* score = machine::elements("Extract", scores, count, true, site);
  uint32_t* index = machine::elements("Extract", indices, count, true, site);
  for (uint32_t i = 0; i < count; ++i) {
    const auto record = records[i];
    score[i] = record.score;
    index[i] = record.index;
  }
}

template <class T>
struct MrgSortSrcList {
  LocalTensor<T> src1, src2, src3, src4;

  MrgSortSrcList() = default;
  MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                 const LocalTensor<T>& third, const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}
};

struct MrgSort4Info {
  uint16_t elementLengths[4] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint16_t repeatTimes = 1;

  MrgSort4Info() = default;
  MrgSort4Info(const uint16_t* lengths, bool stops_at_an_end, uint16_t valid, uint16_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(stops_at_an_end),
        validBit(valid),
        repeatTimes(repeats) {}
};

namespace machine {

/// Merges up to four sorted lists. Each repeat takes the lists that follow the last four.
template <class Record, class T>
void merge(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& info,
           Site site) {
  const LocalTensor<T> sources[] = {lists.src1, lists.src2, lists.src3, lists.src4};
  uint32_t lengths[4];
  uint32_t total = 0;
  for (int list = 0; list < 4; ++list)
    total += lengths[list] = (info.validBit >> list & 1) * info.elementLengths[list];
  for (uint32_t start = 0; start < info.repeatTimes * total; start += total) {
    const Record* from[4] = {};
    for (int list = 0; list < 4; ++list) {
      if (lengths[list] > 0)
        from[list] =
            machine::elements("MrgSort", sources[list].template ReinterpretCast<Record>()[start],
                              lengths[list], false, site);
    }
    Record* to = machine::elements("MrgSort", dst.template ReinterpretCast<Record>()[start], total,
                                   true, site);
    uint16_t* taken = machine::uncanny_aicore_core().merged;
    for (int list = 0; list < 4; ++list) taken[list] = 0;
    float heads[4] = {};  // Comparing halves is slow.
    for (int list = 0; list < 4; ++list) heads[list] = lengths[list] > 0 ? from[list]->score : 0;
    for (uint32_t i = 0; i < total; ++i) {
      int best = -1;
      for (int list = 0; list < 4; ++list) {
        if (taken[list] < lengths[list] && (best < 0 || heads[list] > heads[best])) best = list;
      }
      to[i] = from[best][taken[best]++];
      if (taken[best] < lengths[best]) {
        heads[best] = from[best][taken[best]].score;
      } else if (info.ifExhaustedSuspension) {
        break;
      }
    }
  }
}

}  // namespace machine

template <class T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<machine::Exactly<T>>& lists,
             const MrgSort4Info& info, Site site = Site()) {
  machine::merge<machine::SortRecord<T>>(dst, lists, info, site);
}

/// How many records the last MrgSort took from each list.
inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
  const uint16_t* taken = machine::uncanny_aicore_core().merged;
  first = taken[0];
  second = taken[1];
  third = taken[2];
  fourth = taken[3];
}

template <class T, bool kStopsAtAnEnd = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<machine::Exactly<T>>& lists,
             const uint16_t* lengths, uint32_t* taken, uint16_t valid, int32_t repeats,
             Site site = Site()) {
  MrgSort(dst, lists, MrgSort4Info(lengths, kStopsAtAnEnd, valid, repeats), site);
  for (int list = 0; list < 4; ++list) taken[list] = machine::uncanny_aicore_core().merged[list];
}

/// The elements of type T that `count` sorted records take.
template <class T>
constexpr uint32_t GetSortLen(uint32_t count) {
  return count * sizeof(machine::SortRecord<T>) / sizeof(T);
}

template <class T>
constexpr uint32_t GetSortOffset(uint32_t index) {
  return GetSortLen<T>(index);
}

using TopKInfo = SumParams;

/// The `k` largest or smallest of each row, in order. The rows of each result are whole blocks.
/// Given indices serve every row, except in TOPK_NSMALL, where each row has its own.
template <class T, bool kHasIndices = false, bool kHasFinished = false, bool kReuse = false,
          TopKMode kMode = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices,
          const LocalTensor<T>& src, const LocalTensor<int32_t>& src_indices,
          const LocalTensor<bool>& /*finished*/, int32_t k, const TopkTiling& /*tiling*/,
          const TopKInfo& info, bool largest = true, Site site = Site()) {
  static_assert(!kHasFinished, "Uncanny's TopK lacks isHasfinish");
  if (k < 1 || static_cast<uint32_t>(k) > info.n)
    machine::uncanny_aicore_fault("TopK's k must be from 1 to n", nullptr, site);
  const machine::Rows<T> from("TopK", src, info.outter, info.n, info.inner, false, site);
  const machine::Rows<int32_t> names("TopK", src_indices, kHasIndices ? info.outter : 0, info.n,
                                     kMode == TopKMode::TOPK_NSMALL ? info.inner : 0, false, site);
  const machine::Rows<T> best("TopK", values, info.outter, k, machine::padded<T>(k), true, site);
  const machine::Rows<int32_t> places("TopK", indices, info.outter, k, machine::padded<int32_t>(k),
                                      true, site);
  for (uint32_t row = 0; row < info.outter; ++row) {
    for (int32_t i = 0; i < static_cast<int32_t>(info.n); ++i) {
      const T value = from[row][i];
      const int32_t index = kHasIndices ? names[row][i] : i;
      int32_t place = min(i, k);
      for (; place > 0 && (largest ? value > best[row][place - 1] : value < best[row][place - 1]);
           --place) {
        if (place == k) continue;
        best[row][place] = best[row][place - 1];
        places[row][place] = places[row][place - 1];
      }
      if (place == k) continue;
      best[row][place] = value;
      places[row][place] = index;
    }
  }
}

template <class T, bool kHasIndices = false, bool kHasFinished = false, bool kReuse = false,
          TopKMode kMode = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices,
          const LocalTensor<T>& src, const LocalTensor<int32_t>& src_indices,
          const LocalTensor<bool>& finished, const LocalTensor<uint8_t>& /*room*/, int32_t k,
          const TopkTiling& tiling, const TopKInfo& info, bool largest = true, Site site = Site()) {
  TopK<T, kHasIndices, kHasFinished, kReuse, kMode>(values, indices, src, src_indices, finished, k,
                                                    tiling, info, largest, site);
}

// The 910 and 310P sort proposals, 16 in a repeat.

constexpr int32_t kProposalRun = 16;
constexpr int32_t kProposalFields = 8;

/// Writes one field of each proposal.
template <class T>
void ProposalConcat(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
                    int32_t field, Site site = Site()) {
  const int32_t count = repeats * kProposalRun;
  const T* from = machine::elements("ProposalConcat", src, count, false, site);
  T* to = machine::elements("ProposalConcat", dst, count * kProposalFields, true, site);
  for (int32_t i = count; i-- > 0;) to[i * kProposalFields + (field & 7)] = from[i];
}

template <class T>
void ProposalExtract(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
                     int32_t field, Site site = Site()) {
  const int32_t count = repeats * kProposalRun;
  const T* from = machine::elements("ProposalExtract", src, count * kProposalFields, false, site);
  T* to = machine::elements("ProposalExtract", dst, count, true, site);
  for (int32_t i = 0; i < count; ++i) to[i] = from[i * kProposalFields + (field & 7)];
}

template <class T>
void Concat(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t field,
            Site site = Site()) {
  ProposalConcat(dst, src, repeats, field, site);
}

template <class T>
void Extract(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t field,
             Site site = Site()) {
  ProposalExtract(dst, src, repeats, field, site);
}

template <class T>
void RpSort16(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,
              Site site = Site()) {
  using Record = machine::Proposal<T>;
  const int32_t count = repeats * kProposalRun;
  const Record* from =
      machine::elements("RpSort16", src.template ReinterpretCast<Record>(), count, false, site);
  Record* to =
      machine::elements("RpSort16", dst.template ReinterpretCast<Record>(), count, true, site);
  for (int32_t i = 0; i < count; ++i) {
    const Record next = from[i];
    int32_t place = i;
    for (; place % kProposalRun > 0 && to[place - 1].score < next.score; --place)
      to[place] = to[place - 1];
    to[place] = next;
  }
}

template <class T>
void MrgSort4(const LocalTensor<T>& dst, const MrgSortSrcList<machine::Exactly<T>>& lists,
              const MrgSort4Info& info, Site site = Site()) {
  machine::merge<machine::Proposal<T>>(dst, lists, info, site);
}

}  // namespace AscendC
