#include "learners/neural/product.h"

#include <algorithm>
#include <cstring>

namespace shoal::neural {
namespace {

// A tile of the result is as large as the processor's registers can hold.
#ifdef __AVX512F__
constexpr int kLanes = 16;
constexpr int kPanelVectors = 4;
#else
constexpr int kLanes = 8;
constexpr int kPanelVectors = 2;
#endif
constexpr int kPanelWidth = kPanelVectors * kLanes;
constexpr int kTileRows = 6;

using Lanes = float __attribute__((vector_size(kLanes * sizeof(float)), aligned(alignof(float))));

}  // namespace

struct alignas(sizeof(Lanes)) RightFactor::PanelRow {
  float values[kPanelWidth];
};

namespace {

using PanelRow = RightFactor::PanelRow;

// Where each row of a tile lies.
struct Tile {
  const float* left[kTileRows];
  const float* start[kTileRows];
  float* out[kTileRows];
};

template <int kVectors>
[[gnu::noinline]] void MultiplyTile(const Tile& tile, int64_t left_step,
                                    std::span<const PanelRow> panel, int64_t width, bool relu) {
  if constexpr (kVectors > 1) {
    if (width <= (kVectors - 1) * kLanes) {
      return MultiplyTile<kVectors - 1>(tile, left_step, panel, width, relu);
    }
  }
  constexpr int kSums = kTileRows * kVectors;
  Lanes sums[kSums];
#pragma GCC unroll 32
  for (int i = 0; i < kSums; ++i) {
    sums[i] = reinterpret_cast<const Lanes*>(tile.start[i / kVectors])[i % kVectors];
  }
  for (int64_t at = 0; const PanelRow& row : panel) {
    const auto* right = reinterpret_cast<const Lanes*>(row.values);
#pragma GCC unroll 32
    for (int i = 0; i < kSums; ++i) sums[i] += tile.left[i / kVectors][at] * right[i % kVectors];
    at += left_step;
  }
  const Lanes floor = Lanes{} - (relu ? 0 : __builtin_inff());
#pragma GCC unroll 32
  for (int i = 0; i < kSums; ++i) {
    reinterpret_cast<Lanes*>(tile.out[i / kVectors])[i % kVectors] =
        sums[i] < floor ? floor : sums[i];
  }
}

}  // namespace

RightFactor::RightFactor(Strided right)
    : rows_(right.rows),
      columns_(right.columns),
      panels_(std::make_unique_for_overwrite<PanelRow[]>((columns_ + kPanelWidth - 1) /
                                                         kPanelWidth * rows_)) {
  PanelRow* to = panels_.get();
  for (int64_t first = 0; first < columns_; first += kPanelWidth) {
    const int64_t width = std::min<int64_t>(kPanelWidth, columns_ - first);
    for (int64_t row = 0; row < rows_; ++row, ++to) {
      const float* from = right.data + row * right.row_step + first * right.column_step;
      if (width == kPanelWidth && right.column_step == 1) {
        std::memcpy(to, from, sizeof(*to));
        continue;
      }
      *to = {};
      if (right.column_step == 1) {
        std::copy_n(from, width, to->values);
      } else {
        for (int64_t i = 0; i < width; ++i) to->values[i] = from[i * right.column_step];
      }
    }
  }
}

RightFactor::~RightFactor() = default;

void RightFactor::Multiply(Strided left, Strided start, Matrix out, bool relu) const {
  static constexpr PanelRow kZeros = {};
  PanelRow spare[kTileRows] = {};  // For rows that end in the middle of a vector.
  // A few rows at a time, so that they are still in the cache for the next panel.
  for (int64_t top = 0; top < left.rows; top += kTileRows) {
    const int64_t height = std::min<int64_t>(kTileRows, left.rows - top);
    for (int64_t first = 0; first < columns_; first += kPanelWidth) {
      const int64_t width = std::min<int64_t>(kPanelWidth, columns_ - first);
      const bool ragged = width % kLanes != 0;
      const auto out_of = [&](int64_t i) { return out.data + (top + i) * out.columns + first; };
      Tile tile;
      for (int64_t i = 0; i < kTileRows; ++i) {
        const int64_t row = top + std::min(i, height - 1);
        tile.left[i] = left.data + row * left.row_step;
        tile.start[i] = start.data ? start.data + row * start.row_step + first : kZeros.values;
        tile.out[i] = ragged || i >= height ? spare[i].values : out_of(i);
        if (!ragged) continue;
        std::copy_n(tile.start[i], width, spare[i].values);
        tile.start[i] = spare[i].values;
      }
      MultiplyTile<kPanelVectors>(tile, left.column_step,
                                  {panels_.get() + first / kPanelWidth * rows_, size_t(rows_)},
                                  width, relu);
      for (int64_t i = 0; ragged && i < height; ++i) std::copy_n(spare[i].values, width, out_of(i));
    }
  }
}

}  // namespace shoal::neural
