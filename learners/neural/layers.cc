#include "learners/neural/layers.h"

#include <malloc.h>

#include <cmath>

#include "ATen/Parallel.h"
#include "ATen/ops/empty.h"
#include "ATen/ops/from_blob.h"
#include "ATen/ops/threshold_backward.h"
#include "learners/neural/kernels.h"
#include "torch/csrc/autograd/autograd.h"
#include "torch/csrc/autograd/custom_function.h"

namespace shoal::neural {
namespace {

using torch::autograd::AutogradContext;

Matrix Of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {Values(tensor).data(), tensor.size(0), tensor.size(1)};
}

Affine Of(const at::Tensor& weight, const at::Tensor& bias) {
  return {Of(weight), Values(bias).data()};
}

at::Tensor EmptyLike(const at::Tensor& tensor) { return at::empty(tensor.sizes()); }

struct Project : torch::autograd::Function<Project> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias, bool relu) {
    TORCH_CHECK(x.dim() == 2 && x.size(1) == weight.size(1), "a layer got ", x.sizes());
    at::Tensor y = at::empty({x.size(0), weight.size(0)});
    AffineForward(Of(x), Of(weight, bias), relu, Of(y));
    context->save_for_backward({x, weight, relu ? y : at::Tensor()});
    return y;
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const at::Tensor& x = saved[0];
    const at::Tensor& weight = saved[1];
    at::Tensor dy = gradients[0].contiguous();
    if (saved[2].defined()) dy = at::threshold_backward(dy, saved[2], 0);
    const at::Tensor dx = context->needs_input_grad(0) ? EmptyLike(x) : at::Tensor();
    const at::Tensor dweight = EmptyLike(weight);
    const at::Tensor dbias = at::empty({weight.size(0)});
    AffineBackward(Of(x), Of(weight), Of(dy), Of(dx), Of(dweight, dbias));
    return {dx, dweight, dbias, {}};
  }
};

struct Recur : torch::autograd::Function<Recur> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x,
                            const at::Tensor& input_weight, const at::Tensor& input_bias,
                            const at::Tensor& weight, const at::Tensor& bias,
                            const at::Tensor& start, const std::vector<int64_t>& sizes,
                            bool learning) {
    const int64_t rows = std::reduce(sizes.begin(), sizes.end());
    const int64_t width = weight.size(1);
    TORCH_CHECK(x.sizes().equals({rows, input_weight.size(1)}) &&
                    std::is_sorted(sizes.rbegin(), sizes.rend()) &&
                    start.sizes().equals({sizes.at(0), width}),
                "the sequences are not packed as their sizes say");
    at::Tensor states = at::empty({rows, width});
    const at::Tensor gates = learning ? at::empty({rows, 4 * width}) : at::Tensor();
    const Tensors saved = {x, input_weight, input_bias, weight, bias, start, states, gates};
    GruForward(Unpack(sizes, saved));
    context->save_for_backward(saved);
    context->saved_data["sizes"] = sizes;
    return states;
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    const std::vector<int64_t> sizes = context->saved_data["sizes"].toIntVector();
    Tensors d(saved.size());
    for (int learnt = 0; learnt < 5; ++learnt) d[learnt] = EmptyLike(saved[learnt]);
    GruBackward(Unpack(sizes, saved), Of(gradients[0].contiguous()), Of(d[0]), Of(d[1], d[2]),
                Of(d[3], d[4]));
    return d;
  }

  static Recurrence Unpack(std::span<const int64_t> sizes, const Tensors& t) {
    return {sizes, Of(t[0]), Of(t[1], t[2]), Of(t[3], t[4]), Of(t[5]), Of(t[6]), Of(t[7])};
  }
};

struct Mix : torch::autograd::Function<Mix> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& weights,
                            const at::Tensor& values) {
    TORCH_CHECK(
        weights.size(0) == values.size(0) && (weights.size(1) - 1) % (values.size(1) + 2) == 0,
        "a mixer got ", weights.sizes(), " for ", values.sizes());
    at::Tensor totals = at::empty({values.size(0), 1});
    MixForward(Of(weights), Of(values), Values(totals).data());
    context->save_for_backward({weights, values});
    return totals;
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const Tensors saved = context->get_saved_variables();
    Tensors d = {EmptyLike(saved[0]), EmptyLike(saved[1])};
    MixBackward(Of(saved[0]), Of(saved[1]), Values(gradients[0].contiguous()).data(), Of(d[0]),
                Of(d[1]));
    return d;
  }
};

float StartingBound(int inputs) { return 1 / std::sqrt(static_cast<float>(inputs)); }

}  // namespace

void SetUpTorch(int threads) {
  at::set_num_threads(threads);
  // Otherwise each update's tensors go back to the kernel, and the next one faults them in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_TOP_PAD, 64 << 20);
}

at::Tensor View(std::span<const float> values, at::IntArrayRef shape) {
  return at::from_blob(const_cast<float*>(values.data()), {std::ssize(values)}).view(shape);
}

at::Tensor View(std::span<const int64_t> values, at::IntArrayRef shape) {
  return at::from_blob(const_cast<int64_t*>(values.data()), {std::ssize(values)}, at::kLong)
      .view(shape);
}

std::span<float> Values(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous());
  return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())};
}

at::Tensor Parameters::Add(std::string name, at::IntArrayRef shape, float bound, Rng& rng) {
  const at::Tensor tensor = at::empty(shape);
  for (float& value : Values(tensor)) value = rng.Uniform(-bound, bound);
  names_.push_back(std::move(name));
  return tensors_.emplace_back(tensor.requires_grad_());
}

void Parameters::Follow(const Parameters& source, float rate) {
  const at::NoGradGuard no_grad;
  for (size_t i = 0; i < tensors_.size(); ++i) tensors_[i].lerp_(source.tensors_[i], rate);
}

void Parameters::Save(std::span<const at::Tensor> like, Arrays& arrays) const {
  for (size_t i = 0; i < names_.size(); ++i) {
    const at::Tensor tensor = like[i].contiguous();
    const std::span<const float> values = Values(tensor);
    arrays[names_[i]] = {tensor.sizes().vec(), {values.begin(), values.end()}};
  }
}

absl::Status Parameters::Load(const Arrays& arrays) {
  for (size_t i = 0; i < names_.size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(const Array* array,
                          FindArray(arrays, names_[i], tensors_[i].sizes().vec()));
    std::ranges::copy(array->values, Values(tensors_[i]).begin());
  }
  return absl::OkStatus();
}

void Parameters::Transfer(Archive& archive) {
  for (const at::Tensor& tensor : tensors_) archive(Values(tensor));
}

Tensors Gradients(const at::Tensor& loss, const Tensors& parameters) {
  Tensors gradients = torch::autograd::grad({loss}, parameters);
  for (at::Tensor& gradient : gradients) gradient = gradient.contiguous();
  return gradients;
}

Linear::Linear(Parameters& parameters, const std::string& name, int inputs, int outputs, Rng& rng,
               Activation activation)
    : weight_(parameters.Add(name + ".weight", {outputs, inputs}, StartingBound(inputs), rng)),
      bias_(parameters.Add(name + ".bias", {outputs}, StartingBound(inputs), rng)),
      activation_(activation) {}

at::Tensor Linear::operator()(const at::Tensor& x) const {
  return Project::apply(x.contiguous(), weight_, bias_, activation_ == Activation::kRelu);
}

Gru::Gru(Parameters& parameters, const std::string& name, int inputs, int width, Rng& rng) {
  const float bound = StartingBound(width);
  input_weight_ = parameters.Add(name + ".weight_ih", {3 * width, inputs}, bound, rng);
  input_bias_ = parameters.Add(name + ".bias_ih", {3 * width}, bound, rng);
  weight_ = parameters.Add(name + ".weight_hh", {3 * width, width}, bound, rng);
  bias_ = parameters.Add(name + ".bias_hh", {3 * width}, bound, rng);
}

at::Tensor Gru::operator()(const at::Tensor& x, const at::Tensor& start,
                           const std::vector<int64_t>& sizes) const {
  return Recur::apply(x.contiguous(), input_weight_, input_bias_, weight_, bias_,
                      start.detach().contiguous(), sizes, at::GradMode::is_enabled());
}

at::Tensor MixMonotonically(const at::Tensor& weights, const at::Tensor& values) {
  return Mix::apply(weights.contiguous(), values.contiguous());
}

Adam::Adam(const Parameters& parameters, float epsilon)
    : parameters_(parameters.tensors()), epsilon_(epsilon) {
  for (const at::Tensor& tensor : parameters_) moments_.emplace_back(2 * tensor.numel());
}

float Adam::Step(std::span<const at::Tensor> gradients, float learning_rate, float max_norm) {
  double squares = 0;
  for (const at::Tensor& gradient : gradients) squares += SumOfSquares(Values(gradient));
  const auto norm = static_cast<float>(std::sqrt(squares));
  if (!std::isfinite(norm)) return norm;
  const AdamStep step{norm > max_norm ? max_norm / norm : 1, learning_rate, epsilon_, ++count_};
  for (size_t i = 0; i < parameters_.size(); ++i) {
    AdamUpdate(step, Values(gradients[i]), moments_[i], Values(parameters_[i]));
  }
  return norm;
}

}  // namespace shoal::neural
