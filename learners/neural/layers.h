// Networks on LibTorch's tensors and autograd. It needs only the narrow headers: include each
// function that is not a method of at::Tensor as "ATen/ops/NAME.h", and never torch/torch.h.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ATen/core/Tensor.h"
#include "envs/core/archive.h"
#include "envs/core/random.h"
#include "learners/common/safetensors.h"

namespace shoal::neural {

using Tensors = std::vector<at::Tensor>;

// Call it before using LibTorch. `threads` is for its own operations: use 1 with a Crew.
void SetUpTorch(int threads = 1);

// A tensor over the caller's memory, which must outlive it and the graph that uses it.
at::Tensor View(std::span<const float> values, at::IntArrayRef shape);
at::Tensor View(std::span<const int64_t> values, at::IntArrayRef shape);
// Of a contiguous float tensor.
std::span<float> Values(const at::Tensor& tensor);

// Named tensors that are learnt together. Layers share their memory.
class Parameters {
 public:
  // Draws it uniformly from ±`bound`.
  at::Tensor Add(std::string name, at::IntArrayRef shape, float bound, Rng& rng);
  const Tensors& tensors() const { return tensors_; }

  // Moves each value the share `rate` of the way to that of `source`, which has the same layers.
  void Follow(const Parameters& source, float rate);

  void Save(Arrays& arrays) const { Save(tensors_, arrays); }
  // Saves `like`, such as the gradients, under the parameters' names.
  void Save(std::span<const at::Tensor> like, Arrays& arrays) const;
  absl::Status Load(const Arrays& arrays);
  void Transfer(Archive& archive);

 private:
  std::vector<std::string> names_;
  Tensors tensors_;
};

// The gradient of `loss` for each of `parameters`, which it leaves untouched, so that several
// threads can do this at once. Each parameter must have had a part in the loss.
Tensors Gradients(const at::Tensor& loss, const Tensors& parameters);

enum class Activation { kNone, kRelu };

// Layers start as PyTorch's do, and keep its names and layouts.
class Linear {
 public:
  Linear(Parameters& parameters, const std::string& name, int inputs, int outputs, Rng& rng,
         Activation activation = Activation::kNone);

  // [row][inputs] to [row][outputs].
  at::Tensor operator()(const at::Tensor& x) const;

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  Activation activation_;
};

// As torch.nn.GRUCell, over whole sequences as one node of the graph.
class Gru {
 public:
  Gru(Parameters& parameters, const std::string& name, int inputs, int width, Rng& rng);

  // Sequences are packed, longest first, so that nothing is spent on padding: the rows of `x` are
  // step 0 of the first sizes[0] sequences, then step 1 of the first sizes[1], and so on. `start`
  // is [sizes[0]][width], and gets no gradient. Returns the state after each row.
  at::Tensor operator()(const at::Tensor& x, const at::Tensor& start,
                        const std::vector<int64_t>& sizes) const;

 private:
  at::Tensor input_weight_;
  at::Tensor input_bias_;
  at::Tensor weight_;
  at::Tensor bias_;
};

// The mixing network of Rashid et al., "QMIX: Monotonic Value Function Factorisation for Deep
// Multi-Agent Reinforcement Learning": elu(values |W| + b) |w| + c, from [row][agent] to [row][1].
// Each row of `weights` holds its own W, b, w and c.
at::Tensor MixMonotonically(const at::Tensor& weights, const at::Tensor& values);

class Adam {
 public:
  // Add no parameters afterwards.
  explicit Adam(const Parameters& parameters, float epsilon = 1e-8F);

  // Scales the gradients down to a joint norm of at most `max_norm`, and returns the norm that they
  // had. If that is not finite, nothing changes.
  float Step(std::span<const at::Tensor> gradients, float learning_rate, float max_norm);
  void Transfer(Archive& archive) { archive(count_, moments_); }

 private:
  Tensors parameters_;
  float epsilon_;
  int64_t count_ = 0;
  std::vector<std::vector<float>> moments_;
};

}  // namespace shoal::neural
