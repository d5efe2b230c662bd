#include "envs/search/maps.h"

#include <numeric>

namespace shoal::search {
namespace {

// No run of misses takes a weight to 0, from where no hit could bring it back.
constexpr float kLeastWeight = 1e-20F;
// How far the mean weight strays from 1 before the running total is worked out afresh.
constexpr double kMaxDrift = 16;

}  // namespace

Maps::Maps(const Layout& layout, const std::vector<uint8_t>& free)
    : layout_(&layout), stamps_(layout.size, kBlocked), weights_(layout.size) {
  for (int i = 0; i < layout.grid.size(); ++i) {
    if (free[i]) stamps_[layout.Index(layout.grid.CellAt(i))] = kNever;
  }
  Clear();
}

int Maps::Stamp(const Sweep& sweep) {
  int16_t* const stamps = stamps_.data() + sweep.window.cell;
  const Sweep::Effect* effect = sweep.effects.data();
  Shorts fresh{};
  for (const Strip& strip : layout_->strips) {
    const Shorts stamp = (effect++)->stamp;
    const auto old = Load<Shorts>(stamps + strip.cell);
    Store(Max(old, stamp), stamps + strip.cell);
    fresh -= (old == kNever) & (stamp != kNever) & (stamp != kBlocked);
  }
  return Sum(fresh);
}

void Maps::Weigh(const Sweep& sweep) {
  float* const weights = weights_.data() + sweep.window.cell;
  const Sweep::Effect* effect = sweep.effects.data();
  Floats change{};
  for (const Strip& strip : layout_->strips) {
    const auto old = Load<Floats>(weights + strip.cell);
    const Floats weight = Max(old, Splat(kLeastWeight)) * (effect++)->ratio;
    Store(weight, weights + strip.cell);
    change += weight - old;
  }
  total_ += Sum(change);
  if (total_ > free_cells_ * kMaxDrift || total_ * kMaxDrift < free_cells_) [[unlikely]] {
    Rescale();
  }
}

void Maps::Block(int cell) {
  stamps_[cell] = kBlocked;
  weights_[cell] = 0;
  total_ = --free_cells_;
}

void Maps::Clear() {
  free_cells_ = 0;
  for (size_t cell = 0; cell < stamps_.size(); ++cell) {
    const bool free = stamps_[cell] != kBlocked;
    stamps_[cell] = free ? kNever : kBlocked;
    weights_[cell] = free ? 1 : 0;
    free_cells_ += free;
  }
  total_ = free_cells_;
}

void Maps::Rescale() {
  const double scale = free_cells_ / std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (float& weight : weights_) weight = static_cast<float>(weight * scale);
  total_ = free_cells_;
}

}  // namespace shoal::search
