// ONNX's TfIdfVectorizer, on sequences of integers.

#include <algorithm>
#include <map>
#include <memory>

#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// The output's position for each n-gram that is counted.
using Vocabulary = std::map<Ints, int64_t>;

/// `starts[n - 1]` is where the n-grams begin in the pool.
Vocabulary read_pool(const Ints& pool, const Ints& starts, const Ints& places, int64_t shortest,
                     int64_t longest) {
  Vocabulary vocabulary;
  size_t count = 0;
  for (int64_t n = 1; n <= std::ssize(starts); ++n) {
    const int64_t end = n < std::ssize(starts) ? starts[n] : std::ssize(pool);
    require(starts[n - 1] >= 0 && starts[n - 1] <= end && end <= std::ssize(pool),
            "ngram_counts must rise within the pool, but is {}", format_list(starts));
    for (int64_t first = starts[n - 1]; first + n <= end; first += n, ++count) {
      require(count < places.size(), "ngram_indexes must have an entry for each n-gram");
      if (n < shortest || n > longest) continue;
      vocabulary[Ints(pool.begin() + first, pool.begin() + first + n)] = places[count];
    }
  }
  return vocabulary;
}

void count_ngrams(std::span<const int64_t> row, const Vocabulary& vocabulary, int64_t longest,
                  int64_t most_skipped, float* counts) {
  const int64_t length = std::ssize(row);
  for (int64_t gap = 1; gap <= std::min(most_skipped + 1, length); ++gap) {
    for (int64_t first = 0; first < length; ++first) {
      Ints gram;
      for (int64_t i = first; i < length && std::ssize(gram) < longest; i += gap) {
        gram.push_back(row[i]);
        const auto found = vocabulary.find(gram);
        // A single item is the same with every gap.
        if (found != vocabulary.end() && (gap == 1 || gram.size() > 1)) ++counts[found->second];
      }
    }
  }
}

}  // namespace

OP_TYPE(OnnxTfIdfVectorizer, (In, x), (Out, y), (Choice, mode, "TF IDF TFIDF"),
        (IntList, pool_int64s), (IntList, ngram_counts), (IntList, ngram_indexes),
        (Int, min_gram_length), (Int, max_gram_length), (Int, max_skip_count),
        (RealList, weights, {}), (Fixed<TextList>, pool_strings)) {
  require_rank(x, 1, 2);
  require_integer(x);
  checked_length(max_skip_count, "max_skip_count");
  int64_t width = 0;
  for (const int64_t place : ngram_indexes) {
    width = std::max(width, checked_length(place, "an entry of ngram_indexes") + 1);
  }
  const auto vocabulary = std::make_shared<Vocabulary>(
      read_pool(pool_int64s, ngram_counts, ngram_indexes, min_gram_length, max_gram_length));
  const int64_t longest = std::min(max_gram_length, std::ssize(ngram_counts));
  const Tensor rows = dense(x, DType::Int64);
  const Tensor counts = zeros(x.shape.with(-1, width), DType::Float32);
  step({rows, counts}, {counts}, [=](const Frame& frame) {
    const int64_t length = rows.shape[-1];
    for (int64_t row = 0; row < counts.numel() / width; ++row) {
      count_ngrams({frame.in<int64_t>(rows) + row * length, static_cast<size_t>(length)},
                   *vocabulary, longest, max_skip_count, frame.out<float>(counts) + row * width);
    }
  });
  const Expr frequencies = mode == "IDF" ? minimum(counts, 1) : Expr(counts);
  if (mode == "TF" || weights.empty()) return frequencies;
  require(weights.size() == ngram_indexes.size(), "weights must have {} values, but has {}",
          ngram_indexes.size(), weights.size());
  const Tensor by_place = zeros({width}, DType::Float32);
  scatter_into(by_place, 0, constant(ngram_indexes),
               constant(weights.data(), {std::ssize(weights)}, DType::Float32));
  return frequencies * by_place;
}

}  // namespace uncanny::graph
