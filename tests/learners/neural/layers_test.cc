#include "learners/neural/layers.h"

#include <cmath>
#include <numeric>

#include "ATen/TensorOperators.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/elu.h"
#include "ATen/ops/gru_cell.h"
#include "ATen/ops/linear.h"
#include "learners/neural/scaling.h"
#include "tests/support/matchers.h"

namespace shoal::neural {
namespace {

void ExpectSame(const at::Tensor& ours, const at::Tensor& theirs, const Tensors& parameters,
                Rng& rng) {
  ASSERT_TRUE(ours.allclose(theirs, 1e-5, 1e-5));
  const at::Tensor weights = Parameters().Add("weights", ours.sizes(), 1, rng).detach();
  const Tensors our_gradients = Gradients((ours * weights).sum(), parameters);
  const Tensors their_gradients = Gradients((theirs * weights).sum(), parameters);
  for (size_t i = 0; i < parameters.size(); ++i) {
    EXPECT_TRUE(our_gradients[i].allclose(their_gradients[i], 1e-4, 1e-5)) << i;
  }
}

// The widths fill whole panels of SIMD lanes, or leave a tail, and the rows span several blocks.
TEST(Layers, MatchLibTorchsOwnOnRaggedSequences) {
  SetUpTorch();
  Rng rng(1);
  const std::vector<int64_t> few = {5, 3, 3, 1, 1};
  const std::vector<int64_t> many = {70, 41, 30, 30, 9, 1};
  for (const auto& [inputs, between, width, sizes] :
       {std::tuple(21, 19, 37, few), {169, 64, 64, many}, {1, 131, 3, many}, {48, 32, 16, few}}) {
    Parameters parameters;
    const at::Tensor x =
        parameters.Add("x", {std::reduce(sizes.begin(), sizes.end()), inputs}, 1, rng);
    const Linear linear(parameters, "linear", inputs, between, rng, Activation::kRelu);
    const Gru gru(parameters, "gru", between, width, rng);
    const at::Tensor start = Parameters().Add("start", {sizes[0], width}, 1, rng).detach();

    const Tensors& p = parameters.tensors();
    Tensors states = {start};
    for (const at::Tensor& step : at::linear(x, p[1], p[2]).relu().split_with_sizes(sizes)) {
      states.push_back(
          at::gru_cell(step, states.back().slice(0, 0, step.size(0)), p[3], p[5], p[4], p[6]));
    }
    ExpectSame(gru(linear(x), start, sizes), at::cat(at::TensorList(states).slice(1)), p, rng);
  }
}

TEST(Layers, ARowsResultDoesNotDependOnItsBatch) {
  Rng rng(2);
  Parameters parameters;
  const at::Tensor x = parameters.Add("x", {20, 169}, 1, rng);
  const Linear linear(parameters, "linear", 169, 69, rng);
  EXPECT_TRUE(linear(x.slice(0, 7, 8)).equal(linear(x).slice(0, 7, 8)));
}

TEST(Layers, TheMixerMatchesItsFormula) {
  Rng rng(3);
  for (const int64_t width : {5, 32, 37}) {
    Parameters parameters;
    const at::Tensor weights = parameters.Add("weights", {9, 5 * width + 1}, 1, rng);
    const at::Tensor values = parameters.Add("values", {9, 3}, 2, rng);
    const Tensors piece = weights.split_with_sizes({3 * width, width, width, 1}, 1);
    const at::Tensor hidden =
        at::elu((values.unsqueeze(2) * piece[0].abs().view({-1, 3, width})).sum(1) + piece[1]);
    ExpectSame(MixMonotonically(weights, values), (hidden * piece[2].abs()).sum(1, true) + piece[3],
               parameters.tensors(), rng);
  }
}

TEST(Adam, StepsByItsRateAndIgnoresAGradientThatIsNotFinite) {
  Rng rng;
  Parameters parameters;
  const at::Tensor value = parameters.Add("value", {2}, 0, rng);
  Adam adam(parameters);
  std::vector<float> gradient = {NAN, 1};
  EXPECT_FALSE(std::isfinite(adam.Step(Tensors{View(gradient, {2})}, 0.1F, 1)));
  gradient = {3, -4};
  EXPECT_FLOAT_EQ(adam.Step(Tensors{View(gradient, {2})}, 0.1F, 1), 5);
  EXPECT_NEAR(Values(value)[0], -0.1, 1e-6);
  EXPECT_NEAR(Values(value)[1], 0.1, 1e-6);
}

TEST(Scaling, MapsBoundsToOneAndKeepsThemWhereBoundsDiffer) {
  const auto field = [](float high) {
    Field field;
    field.Add({.name = "bounded", .low = 2, .high = high, .shape = {2}});
    field.Add({.name = "open", .low = 0, .high = kUnbounded, .shape = {2}});
    field.Add({.name = "constant", .low = 0, .high = 0});
    return field;
  };
  Arrays arrays;
  Scaling(field(6)).Save("field", arrays);
  Scaling scaling(field(100));
  ASSERT_OK(scaling.Load("field", arrays));
  std::vector<float> row = {2, 5, 7, 1e9F, 0};
  scaling.Apply(row.data(), row.data());
  EXPECT_EQ(row, (std::vector<float>{-1, 0.5F, 7, 1000, 0}));
}

}  // namespace
}  // namespace shoal::neural
