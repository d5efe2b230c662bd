// The arithmetic under layers.h, on plain memory. At the sizes of a fleet's networks it is several
// times faster than the same done op by op.
#pragma once

#include <cstdint>
#include <span>

namespace shoal::neural {

// Row-major and contiguous.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
};

// The numbers of y = x weightᵀ + bias, or their gradients.
struct Affine {
  Matrix weight;
  float* bias = nullptr;
};

// With `relu`, y is then max(y, 0).
void AffineForward(Matrix x, Affine layer, bool relu, Matrix y);
// Skips `dx` if it has no data.
void AffineBackward(Matrix x, Matrix weight, Matrix dy, Matrix dx, Affine dlayer);

// A GRU over packed sequences (layers.h), with PyTorch's order of gates. Each step's products are
// used at once, while they are in the cache.
struct Recurrence {
  std::span<const int64_t> sizes;
  Matrix x;       // [row][inputs]
  Affine input;   // [3 width][inputs]
  Affine own;     // [3 width][width]
  Matrix start;   // [sizes[0]][width]
  Matrix states;  // [row][width]
  Matrix gates;   // [row][4 width], for the backward pass. It may have no data.
};
// Writes `states` and `gates`.
void GruForward(const Recurrence& gru);
void GruBackward(const Recurrence& gru, Matrix dstates, Matrix dx, Affine dinput, Affine down);

// MixMonotonically (layers.h). `weights` is [row][(agents + 2) width + 1], `values` is
// [row][agents] and `totals` is [row].
void MixForward(Matrix weights, Matrix values, float* totals);
void MixBackward(Matrix weights, Matrix values, const float* dtotals, Matrix dweights,
                 Matrix dvalues);

struct AdamStep {
  float gradient_scale;
  float learning_rate;
  float epsilon;
  int64_t count;  // From 1.
};
// `moments` holds the first moments and then the second.
void AdamUpdate(const AdamStep& step, std::span<const float> gradient, std::span<float> moments,
                std::span<float> values);

double SumOfSquares(std::span<const float> values);

// IEEE half precision, for storing inputs.
void ToHalf(std::span<const float> from, uint16_t* to);
void FromHalf(std::span<const uint16_t> from, float* to);

}  // namespace shoal::neural
