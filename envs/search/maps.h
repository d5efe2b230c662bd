// The coverage, uncertainty and probability maps, and the pings that update them.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "envs/search/layout.h"

namespace shoal::search {

// A map stamps each cell with the step at which it was last seen, or one of these. The larger of
// two stamps is then their fusion, and one stamp gives both coverage and uncertainty.
inline constexpr int16_t kNever = std::numeric_limits<int16_t>::min();
inline constexpr int16_t kBlocked = std::numeric_limits<int16_t>::max();

// All that is needed to work out a ping's sweep again.
struct Ping {
  Vec2 place;
  uint32_t noise = 0;  // Decides the false alarms.
  int contact = -1;    // The target's cell in a padded map, if the target was in range.
  bool detected = false;
  uint8_t heading = 0;
};

// What one ping does to a map, for each strip of its window.
struct Sweep {
  struct Effect {
    Floats ratio;  // Of the likelihoods with and without the target there. 1 out of view.
    Shorts stamp;  // kNever out of view.
  };

  int step = -1;
  Window window{};
  std::vector<Effect> effects;
};

class Maps {
 public:
  // Nothing is seen yet, and the cells that are not `free` are blocked.
  Maps(const Layout& layout, const std::vector<uint8_t>& free);

  void Apply(const Sweep& sweep) {
    Stamp(sweep);
    Weigh(sweep);
  }
  // Eq. 3 and 4. Returns how many free cells it saw for the first time.
  int Stamp(const Sweep& sweep);
  // Bayes' rule.
  void Weigh(const Sweep& sweep);
  // For a free cell, before any sweep.
  void Block(int cell);
  // Forgets everything but the blocked cells.
  void Clear();

  const int16_t* stamps() const { return stamps_.data(); }
  // A cell's probability is its weight over total().
  const float* weights() const { return weights_.data(); }
  float total() const { return static_cast<float>(total_); }
  int free_cells() const { return free_cells_; }  // As of the last Block or Clear.
  float mean_weight() const { return total() / free_cells_; }

 private:
  void Rescale();

  const Layout* layout_;
  std::vector<int16_t> stamps_;
  std::vector<float> weights_;
  double total_ = 0;
  int free_cells_ = 0;
};

// Eq. 4, after the pings of `step`.
class Ageing {
 public:
  Ageing(const Config& config, int step)
      : step_(step), rate_(1.0F / config.uncertainty_decisions) {}

  // kNever lies further back than any allowed uncertainty_decisions.
  Floats Uncertainty(Ints stamps) const { return Min(ToFloats(step_ - stamps) * rate_, Splat(1)); }

 private:
  int step_;
  float rate_;
};

// A probability on a scale that suits any region: 0.5 for the mean, and towards 1 for certainty.
template <typename Value>
Value Prominence(Value weight, Value mean_weight) {
  return weight / (weight + mean_weight);
}

}  // namespace shoal::search
