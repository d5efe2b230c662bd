#include "learners/neural/kernels.h"

#include <Eigen/Core>
#include <cmath>

#include "learners/neural/product.h"

namespace shoal::neural {
namespace {

using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Map<Eigen::ArrayXf>;
using ConstRow = Eigen::Map<const Eigen::ArrayXf>;
using Halves = Eigen::Array<Eigen::half, Eigen::Dynamic, 1>;

Eigen::Map<Dense> Of(Matrix matrix) { return {matrix.data, matrix.rows, matrix.columns}; }
Matrix Of(Dense& dense) { return {dense.data(), dense.rows(), dense.cols()}; }
Row RowOf(Matrix matrix, int64_t row) {
  return {matrix.data + row * matrix.columns, matrix.columns};
}
Matrix Rows(Matrix matrix, int64_t first, int64_t count) {
  return {matrix.data + first * matrix.columns, count, matrix.columns};
}

constexpr int64_t kRowsInCache = 64;

void Clear(Affine layer) {
  Of(layer.weight).setZero();
  Row(layer.bias, layer.weight.rows).setZero();
}

void AddGradients(Matrix x, Matrix dy, Affine dlayer) {
  Row dbias(dlayer.bias, dy.columns);
  for (int64_t first = 0; first < dy.rows; first += kRowsInCache) {
    const int64_t count = std::min(kRowsInCache, dy.rows - first);
    for (int64_t row = first; row < first + count; ++row) dbias += RowOf(dy, row);
    RightFactor(Plain(Rows(x, first, count)))
        .Multiply(Transposed(Rows(dy, first, count)), Plain(dlayer.weight), dlayer.weight);
  }
}

// Calls `visit(at)` for runs of a row's units. `at(row)` is the run in that row. All but the last
// have a fixed length, so that the arithmetic on them stays in registers.
template <typename Visit>
void ForEachRun(int64_t width, const Visit& visit) {
  constexpr int kRun = 16;
  using Run = Eigen::Array<float, kRun, 1>;
  using Rest = Eigen::Array<float, Eigen::Dynamic, 1, 0, kRun>;
  int64_t first = 0;
  for (; first + kRun <= width; first += kRun) {
    visit([first](float* row) { return Eigen::Map<Run>(row + first); });
  }
  if (first < width)
    visit([=](float* row) { return Eigen::Map<Rest>(row + first, width - first); });
}

// By way of the cheaper tanh.
template <typename Array>
auto Logistic(const Array& x) {
  return (0.5F + 0.5F * (0.5F * x).tanh()).eval();
}

// One row's mixing network.
struct Mixing {
  Mixing(Matrix weights, Matrix all_values, int64_t row)
      : agents(all_values.columns),
        width((weights.columns - 1) / (agents + 2)),
        values(RowOf(all_values, row).data()),
        first(RowOf(weights, row).data()),
        second(first + (agents + 1) * width) {}

  // A run of the hidden layer, before its ELU.
  template <typename At>
  auto Hidden(const At& at) const {
    auto sum = at(first + agents * width).eval();
    for (int64_t i = 0; i < agents; ++i) sum += values[i] * at(first + i * width).abs();
    return sum;
  }

  int64_t agents;
  int64_t width;
  const float* values;
  float* first;   // [agent][width], and then the bias.
  float* second;  // [width], and then the bias.
};

}  // namespace

void AffineForward(Matrix x, Affine layer, bool relu, Matrix y) {
  RightFactor(Transposed(layer.weight)).Multiply(Plain(x), {layer.bias}, y, relu);
}

void AffineBackward(Matrix x, Matrix weight, Matrix dy, Matrix dx, Affine dlayer) {
  if (dx.data != nullptr) RightFactor(Plain(weight)).Multiply(Plain(dy), {}, dx);
  Clear(dlayer);
  AddGradients(x, dy, dlayer);
}

[[gnu::flatten]] void GruForward(const Recurrence& gru) {
  const int64_t width = gru.states.columns;
  const RightFactor input_weight(Transposed(gru.input.weight));
  const RightFactor own_weight(Transposed(gru.own.weight));
  Dense inputs(gru.start.rows, 3 * width);
  Dense owns(gru.start.rows, 3 * width);
  Eigen::ArrayXf unkept(4 * width);
  Matrix before = gru.start;
  int64_t first = 0;
  for (const int64_t size : gru.sizes) {
    input_weight.Multiply(Plain(Rows(gru.x, first, size)), {gru.input.bias}, Of(inputs));
    own_weight.Multiply(Plain(Rows(before, 0, size)), {gru.own.bias}, Of(owns));
    for (int64_t i = 0; i < size; ++i) {
      float* input = inputs.row(i).data();
      float* own = owns.row(i).data();
      float* gates = gru.gates.data ? RowOf(gru.gates, first + i).data() : unkept.data();
      float* old_state = RowOf(before, i).data();
      float* state = RowOf(gru.states, first + i).data();
      ForEachRun(width, [=](const auto& at) {
        const auto reset = Logistic(at(input) + at(own));
        const auto keep = Logistic(at(input + width) + at(own + width));
        const auto fresh = (at(input + 2 * width) + reset * at(own + 2 * width)).tanh().eval();
        at(gates) = reset;
        at(gates + width) = keep;
        at(gates + 2 * width) = fresh;
        at(gates + 3 * width) = at(own + 2 * width);
        at(state) = fresh + keep * (at(old_state) - fresh);
      });
    }
    before = Rows(gru.states, first, size);
    first += size;
  }
}

[[gnu::flatten]] void GruBackward(const Recurrence& gru, Matrix dstates, Matrix dx, Affine dinput,
                                  Affine down) {
  const int64_t width = gru.states.columns;
  const RightFactor input_weight(Plain(gru.input.weight));
  const RightFactor own_weight(Plain(gru.own.weight));
  Clear(dinput);
  Clear(down);
  Dense carried = Dense::Zero(gru.start.rows, width);
  // These fill from their ends, with the rows from `first` on, until the layers take them.
  const int64_t room = std::max(gru.start.rows, kRowsInCache);
  Dense befores(room, width);
  Dense dinputs(room, 3 * width);
  Dense downs(room, 3 * width);
  int64_t free = room;
  int64_t first = gru.states.rows;
  for (int64_t step = std::ssize(gru.sizes) - 1; step >= 0; --step) {
    const int64_t size = gru.sizes[step];
    first -= size;
    free -= size;
    const Matrix before =
        step == 0 ? gru.start : Rows(gru.states, first - gru.sizes[step - 1], size);
    befores.middleRows(free, size) = Of(before);
    for (int64_t i = 0; i < size; ++i) {
      float* gates = RowOf(gru.gates, first + i).data();
      float* old_state = RowOf(before, i).data();
      float* direct = RowOf(dstates, first + i).data();
      float* later = carried.row(i).data();
      float* input = dinputs.row(free + i).data();
      float* own = downs.row(free + i).data();
      ForEachRun(width, [=](const auto& at) {
        const auto reset = at(gates).eval();
        const auto keep = at(gates + width).eval();
        const auto fresh = at(gates + 2 * width).eval();
        const auto dstate = (at(later) + at(direct)).eval();
        const auto dfresh = (dstate * (1 - keep) * (1 - fresh.square())).eval();
        at(own) = at(input) = dfresh * at(gates + 3 * width) * reset * (1 - reset);
        at(own + width) = at(input + width) = dstate * (at(old_state) - fresh) * keep * (1 - keep);
        at(input + 2 * width) = dfresh;
        at(own + 2 * width) = dfresh * reset;
        at(later) = dstate * keep;
      });
    }
    if (step > 0) {
      own_weight.Multiply(Plain(Rows(Of(downs), free, size)), Plain(Of(carried)), Of(carried));
      if (gru.sizes[step - 1] <= free) continue;
    }
    const int64_t filled = room - free;
    input_weight.Multiply(Plain(Rows(Of(dinputs), free, filled)), {}, Rows(dx, first, filled));
    AddGradients(Rows(gru.x, first, filled), Rows(Of(dinputs), free, filled), dinput);
    AddGradients(Rows(Of(befores), free, filled), Rows(Of(downs), free, filled), down);
    free = room;
  }
}

// GCC does not see that the wide branches of Eigen's sum are never taken for a short run.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
[[gnu::flatten]] void MixForward(Matrix weights, Matrix values, float* totals) {
  for (int64_t row = 0; row < values.rows; ++row) {
    const Mixing mixing(weights, values, row);
    totals[row] = mixing.second[mixing.width];
    ForEachRun(mixing.width, [&](const auto& at) {
      const auto hidden = mixing.Hidden(at);
      totals[row] +=
          ((hidden.max(0.0F) + (hidden.min(0.0F).exp() - 1)) * at(mixing.second).abs()).sum();
    });
  }
}
#pragma GCC diagnostic pop

[[gnu::flatten]] void MixBackward(Matrix weights, Matrix values, const float* dtotals,
                                  Matrix dweights, Matrix dvalues) {
  Of(dvalues).setZero();
  for (int64_t row = 0; row < values.rows; ++row) {
    const Mixing mixing(weights, values, row);
    const Mixing d(dweights, values, row);
    const int64_t width = mixing.width;
    d.second[width] = dtotals[row];
    ForEachRun(width, [&](const auto& at) {
      const auto hidden = mixing.Hidden(at);
      const auto slope = hidden.min(0.0F).exp().eval();
      const auto dhidden = (dtotals[row] * at(mixing.second).abs() * slope).eval();
      at(d.second) = dtotals[row] * (hidden.max(0.0F) + (slope - 1)) * at(mixing.second).sign();
      at(d.first + mixing.agents * width) = dhidden;
      for (int64_t i = 0; i < mixing.agents; ++i) {
        const auto weight = at(mixing.first + i * width);
        at(d.first + i * width) = mixing.values[i] * dhidden * weight.sign();
        RowOf(dvalues, row)[i] += (dhidden * weight.abs()).sum();
      }
    });
  }
}

// Kingma and Ba, "Adam: A Method for Stochastic Optimization", algorithm 1.
void AdamUpdate(const AdamStep& step, std::span<const float> gradient, std::span<float> moments,
                std::span<float> values) {
  constexpr double kBeta1 = 0.9;
  constexpr double kBeta2 = 0.999;
  const int64_t size = std::ssize(values);
  const auto scaled = step.gradient_scale * ConstRow(gradient.data(), size);
  Row mean(moments.data(), size);
  Row square(moments.data() + size, size);
  const float rate = step.learning_rate / (1 - std::pow(kBeta1, step.count));
  const float correction = 1 / std::sqrt(1 - std::pow(kBeta2, step.count));
  // The moments of a weight that gets no gradient would sink into slow subnormal numbers.
  constexpr float kFloor = 1e-30F;
  mean += static_cast<float>(1 - kBeta1) * (scaled + kFloor - mean);
  square += static_cast<float>(1 - kBeta2) * (scaled.square() + kFloor - square);
  Row(values.data(), size) -= rate * mean / (correction * square.sqrt() + step.epsilon);
}

double SumOfSquares(std::span<const float> values) {
  return ConstRow(values.data(), std::ssize(values)).square().sum();
}

void ToHalf(std::span<const float> from, uint16_t* to) {
  Eigen::Map<Halves>(reinterpret_cast<Eigen::half*>(to), std::ssize(from)) =
      ConstRow(from.data(), std::ssize(from)).cast<Eigen::half>();
}

void FromHalf(std::span<const uint16_t> from, float* to) {
  Row(to, std::ssize(from)) =
      Eigen::Map<const Halves>(reinterpret_cast<const Eigen::half*>(from.data()), std::ssize(from))
          .cast<float>();
}

}  // namespace shoal::neural
