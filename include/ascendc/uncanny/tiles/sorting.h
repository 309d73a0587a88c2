// Sorting tiles of one row, by falling score. A sorted tile holds records of a score and an index.
#pragma once

#include "../sorting.h"
#include "instruction.h"

namespace pto {

/// Has a use only for a merge that stops at the end of a list, which is absent.
struct MrgSortExecutedNumList {};

namespace lowering {

template <class Of>
AscendC::LocalTensor<typename Of::DType> row_of(const TileInstruction& instruction,
                                                const Of& tile) {
  static_assert(kAllRowMajor<Of> && Of::Rows == 1, "Uncanny sorts Vec tiles of one row");
  return AscendC::LocalTensor<typename Of::DType>(instruction(tile).at(0));
}

template <bool kStopsAtAnEnd, class Dst, class... Lists>
void merge_tiles(Site site, Dst& dst, const Lists&... lists) {
  using T = typename Dst::DType;
  static_assert(!kStopsAtAnEnd, "Uncanny's TMRGSORT merges whole lists");
  static_assert(kOneType<Dst, Lists...>, "TMRGSORT takes tiles of one type");
  const TileInstruction instruction("TMRGSORT", Pipe::Vector, site);
  const AscendC::LocalTensor<T> rows[4] = {row_of(instruction, lists)...};
  const uint16_t lengths[4] = {
      static_cast<uint16_t>(lists.GetValidCol() * sizeof(T) / sizeof(SortRecord<T>))...};
  merge<SortRecord<T>, T>(row_of(instruction, dst), {rows[0], rows[1], rows[2], rows[3]},
                          {lengths, false, (1 << sizeof...(lists)) - 1, 1}, site);
}

}  // namespace lowering

/// Pairs scores with indices, and orders each 32.
template <class Dst, class Scores, class Indices>
void TSORT32(Dst& dst, const Scores& scores, const Indices& indices, Site site = Site()) {
  using namespace lowering;
  const TileInstruction instruction("TSORT32", Pipe::Vector, site);
  const int count = scores.GetValidCol();
  instruction.require(count % AscendC::kSortRun == 0, "pad the scores with PadValue::Min",
                      "Uncanny sorts whole runs of 32, but there are %ld scores", count);
  AscendC::Sort32(row_of(instruction, dst), row_of(instruction, scores),
                  row_of(instruction, indices), count / AscendC::kSortRun, site);
}

template <class Dst, class Room, class A, class B, bool kStopsAtAnEnd>
void TMRGSORT(Dst& dst, MrgSortExecutedNumList& /*taken*/, Room& /*room*/, const A& a, const B& b,
              Site site = Site()) {
  lowering::merge_tiles<kStopsAtAnEnd>(site, dst, a, b);
}

template <class Dst, class Room, class A, class B, class C, bool kStopsAtAnEnd>
void TMRGSORT(Dst& dst, MrgSortExecutedNumList& /*taken*/, Room& /*room*/, const A& a, const B& b,
              const C& c, Site site = Site()) {
  lowering::merge_tiles<kStopsAtAnEnd>(site, dst, a, b, c);
}

template <class Dst, class Room, class A, class B, class C, class D, bool kStopsAtAnEnd>
void TMRGSORT(Dst& dst, MrgSortExecutedNumList& /*taken*/, Room& /*room*/, const A& a, const B& b,
              const C& c, const D& d, Site site = Site()) {
  lowering::merge_tiles<kStopsAtAnEnd>(site, dst, a, b, c, d);
}

}  // namespace pto
