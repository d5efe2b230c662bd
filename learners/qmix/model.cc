#include "learners/qmix/model.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ATen/TensorOperators.h"
#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "ATen/ops/from_blob.h"
#include "ATen/ops/zeros_like.h"
#include "absl/strings/str_cat.h"
#include "learners/neural/crew.h"
#include "learners/neural/layers.h"

namespace shoal::qmix {
namespace {

using at::Tensor;
using neural::Activation;
using neural::Parameters;
using neural::Tensors;
using neural::Values;
using neural::View;

// With fewer than this, a thread's shard costs more to hand over than to compute.
constexpr int kSequencesPerThread = 8;

class AgentNetwork {
 public:
  AgentNetwork(Parameters& parameters, const std::string& prefix, const Layout& layout, Rng& rng)
      : layout_(layout),
        input_(parameters, prefix + "agent.input", layout.inputs, layout.hidden, rng,
               Activation::kRelu),
        gru_(parameters, prefix + "agent.gru", layout.hidden, layout.hidden, rng),
        output_(parameters, prefix + "agent.output", layout.hidden, layout.choices(), rng) {}

  // [row][agent][choice]. Only the network that acted can use the memory that it left.
  Tensor operator()(const Minibatch& batch, bool acted) const {
    const Tensor start = View(batch.start, {-1, layout_.hidden});
    const Tensor states = gru_(input_(View(batch.inputs, {-1, layout_.inputs})),
                               acted ? start : at::zeros_like(start), batch.sizes);
    return output_(states).view({batch.rows, layout_.agents, -1});
  }

  void Step(std::span<const float> inputs, std::span<float> memory, std::span<float> values) const {
    const at::NoGradGuard no_grad;
    const Tensor start = View(memory, {-1, layout_.hidden});
    const Tensor states = gru_(input_(View(inputs, {-1, layout_.inputs})), start, {start.size(0)});
    std::ranges::copy(Values(output_(states)), values.begin());
    std::ranges::copy(Values(states), memory.begin());
  }

 private:
  Layout layout_;
  neural::Linear input_;
  neural::Gru gru_;
  neural::Linear output_;
};

// One hypernetwork gives all four of the mixing network's weights and biases.
class Mixer {
 public:
  Mixer(Parameters& parameters, const std::string& prefix, const Config& config,
        const Layout& layout, Rng& rng)
      : hidden_(parameters, prefix + "mixer.hidden", layout.state, config.hypernet_width, rng,
                Activation::kRelu),
        output_(parameters, prefix + "mixer.output", config.hypernet_width,
                (layout.agents + 2) * config.mixer_width + 1, rng) {}

  Tensor Weights(const Minibatch& batch) const {
    return output_(hidden_(View(batch.states, {batch.rows, -1})));
  }

 private:
  neural::Linear hidden_;
  neural::Linear output_;
};

// The agents' action values, and the way that they add up.
class Critic {
 public:
  struct Estimates {
    Tensor values;   // [row][agent][choice]
    Tensor weights;  // The mixer's, if there is one.
  };

  Critic(AgentNetwork agents, Parameters& parameters, const std::string& prefix,
         const Config& config, const Layout& layout, Rng& rng)
      : method_(config.method), agents_(std::move(agents)) {
    if (config.reads_state()) mixer_.emplace(parameters, prefix, config, layout, rng);
  }

  Estimates operator()(const Minibatch& batch) const {
    return {agents_(batch, /*acted=*/method_ != Method::kSacQmix),
            mixer_ ? mixer_->Weights(batch) : Tensor()};
  }

  // [row][agent] to [row][1], except that independent learners keep a column each.
  Tensor Total(const Tensor& weights, const Tensor& values) const {
    if (mixer_) return neural::MixMonotonically(weights, values);
    return method_ == Method::kVdn ? values.sum(1, /*keepdim=*/true) : values;
  }

  // The total for `chosen`, which is [row][agent][part]. An action's value is the sum over its
  // parts.
  Tensor Total(const Estimates& estimates, std::span<const int64_t> chosen) const {
    const Tensor& values = estimates.values;
    const Tensor index = View(chosen, {values.size(0), values.size(1), -1});
    return Total(estimates.weights, values.gather(2, index).sum(2));
  }

 private:
  Method method_;
  AgentNetwork agents_;
  std::optional<Mixer> mixer_;
};

struct ActingNetwork final : Network {
  ActingNetwork(const Layout& layout, Rng& rng) : agents(parameters, "", layout, rng) {}

  void Step(std::span<const float> inputs, std::span<float> memory,
            std::span<float> values) const override {
    agents.Step(inputs, memory, values);
  }
  void Save(Arrays& arrays) const override { parameters.Save(arrays); }

  Parameters parameters;
  AgentNetwork agents;
};

class TorchModel final : public Model {
 public:
  TorchModel(const Config& config, const Layout& layout, Rng rng, int threads);

  const Network& network() const override { return acting_; }
  Losses Differentiate(std::vector<const Sequence*> batch) override;
  float Descend(float learning_rate) override;
  void Transfer(Archive& archive) override;
  Arrays Weights() const override;
  absl::Status Load(const Arrays& weights) override;
  Arrays Gradients() const override;

 private:
  // Parameters that share an optimiser.
  struct Group {
    Parameters* parameters;
    neural::Adam adam;
    size_t first;  // In `learnt_`.
  };
  struct Shard {
    Minibatch batch;
    Losses losses;
    Tensors gradients;
  };

  // Each returns what to minimise. `share` is [row][1]: what a row counts for in a mean.
  Tensor ValueLoss(const Minibatch& batch, const Tensor& share, Losses& losses) const;
  Tensor SoftLoss(const Minibatch& batch, const Tensor& share, Losses& losses) const;
  Tensor CriticLoss(const Tensor& taken, const std::vector<float>& targets, const Tensor& share,
                    Losses& losses) const;
  std::span<const Tensor> GradientsOf(const Group& group) const {
    return std::span(shards_[0].gradients).subspan(group.first, group.parameters->tensors().size());
  }

  Config config_;
  Layout layout_;
  ActingNetwork acting_;
  Parameters critic_parameters_;  // Without SAC-QMIX's actor, this begins with `acting_`'s.
  Parameters target_parameters_;
  Parameters alpha_parameters_;
  std::vector<Critic> critics_;
  std::vector<Critic> targets_;
  Tensor log_alpha_;
  std::vector<Group> groups_;
  Tensors learnt_;
  neural::Crew crew_;
  std::vector<Shard> shards_;
};

TorchModel::TorchModel(const Config& config, const Layout& layout, Rng rng, int threads)
    : config_(config),
      layout_(layout),
      acting_(layout, rng),
      crew_(std::clamp(config.batch / kSequencesPerThread, 1, threads)),
      shards_(crew_.size()) {
  const auto add = [&](std::vector<Critic>& to, Parameters& parameters, const std::string& prefix) {
    to.emplace_back(AgentNetwork(parameters, prefix, layout, rng), parameters, prefix, config,
                    layout, rng);
  };
  std::vector<Parameters*> learnt = {&critic_parameters_};
  if (config.soft()) {
    for (const char* prefix : {"critic1.", "critic2."}) {
      add(critics_, critic_parameters_, prefix);
      add(targets_, target_parameters_, absl::StrCat("target.", prefix));
    }
    log_alpha_ = alpha_parameters_.Add("log_alpha", {layout.agents}, 0, rng);
    std::ranges::fill(Values(log_alpha_), std::log(config.alpha));
    learnt.insert(learnt.end(), {&acting_.parameters, &alpha_parameters_});
  } else {
    critic_parameters_ = acting_.parameters;
    critics_.emplace_back(acting_.agents, critic_parameters_, "", config, layout, rng);
    add(targets_, target_parameters_, "target.");
  }
  target_parameters_.Follow(critic_parameters_, 1);
  for (Parameters* parameters : learnt) {
    groups_.push_back({parameters, neural::Adam(*parameters), learnt_.size()});
    learnt_.insert(learnt_.end(), parameters->tensors().begin(), parameters->tensors().end());
  }
}

Tensor TorchModel::CriticLoss(const Tensor& taken, const std::vector<float>& targets,
                              const Tensor& share, Losses& losses) const {
  const Tensor weight = share / taken.size(1);
  const Tensor error = taken - View(targets, taken.sizes());
  Tensor loss = (error * error * weight).sum();
  losses.critic += loss.item<float>();
  losses.value += (taken.detach() * weight).sum().item<float>() / critics_.size();
  return loss;
}

// Double Q-learning: the learnt network picks the next action, and the target network values it.
Tensor TorchModel::ValueLoss(const Minibatch& batch, const Tensor& share, Losses& losses) const {
  const Critic::Estimates learnt = critics_[0](batch);
  const float* values = Values(learnt.values).data();
  std::vector<int64_t> greedy;
  greedy.reserve(batch.chosen.size());
  for (size_t agent = 0; agent < batch.legal.size(); agent += layout_.choices()) {
    for (int first = 0; const int count : layout_.parts) {
      greedy.push_back(Greedy(values + agent, &batch.legal[agent], first, count));
      first += count;
    }
  }
  const std::vector<float> targets = [&] {
    const at::NoGradGuard no_grad;
    const Tensor best = targets_[0].Total(targets_[0](batch), greedy);
    return TdTargets(batch, Values(best), {}, config_.gamma, config_.lambda);
  }();
  return CriticLoss(critics_[0].Total(learnt, batch.chosen), targets, share, losses);
}

// Algorithm 1 of "A Method for Multi-AUV Cooperative Area Search in Unknown Environment Based on
// Reinforcement Learning", lines 16 to 23. docs/qmix.md lists the repairs.
Tensor TorchModel::SoftLoss(const Minibatch& batch, const Tensor& share, Losses& losses) const {
  const Tensor logits = acting_.agents(batch, /*acted=*/true);
  const Tensor legal =
      at::from_blob(const_cast<uint8_t*>(batch.legal.data()), logits.sizes(), at::kBool);
  const std::vector<int64_t> parts(layout_.parts.begin(), layout_.parts.end());
  Tensors logs = logits.masked_fill(~legal, -1e9).split_with_sizes(parts, 2);
  for (Tensor& log : logs) log = log.log_softmax(2);
  const Tensor log_policy = at::cat(logs, 2);
  const Tensor policy = log_policy.exp();
  const Tensor entropy = -(policy * log_policy).sum(2);
  const Tensor bonus = (log_alpha_.detach().exp() * entropy).sum(1, /*keepdim=*/true);
  const auto expected = [&](const Critic& critic, const Critic::Estimates& estimates) {
    return critic.Total(estimates.weights.detach(), (policy * estimates.values.detach()).sum(2));
  };

  const std::vector<float> targets = [&] {
    const at::NoGradGuard no_grad;
    const Tensor lower = expected(targets_[0], targets_[0](batch))
                             .minimum(expected(targets_[1], targets_[1](batch)));
    return TdTargets(batch, Values(lower), Values(bonus), config_.gamma, config_.lambda);
  }();
  Tensors critic_loss;
  Tensors value;
  for (const Critic& critic : critics_) {
    const Critic::Estimates estimates = critic(batch);
    critic_loss.push_back(
        CriticLoss(critic.Total(estimates, batch.chosen), targets, share, losses));
    value.push_back(expected(critic, estimates));
  }
  const Tensor actor_loss = -((value[0].minimum(value[1]) + bonus) * share).sum();
  // An agent with nothing to choose can never reach the target, and would drive its α up for ever.
  const Tensor chooses = legal.sum(2) > std::ssize(parts);
  const Tensor excess = (entropy.detach() - config_.target_entropy) * chooses;
  const Tensor alpha_loss = (log_alpha_.exp() * excess * share).sum();

  losses.actor = actor_loss.item<float>();
  losses.alpha = alpha_loss.item<float>();
  losses.entropy = (entropy.detach() * share).sum().item<float>() / layout_.agents;
  return critic_loss[0] + critic_loss[1] + actor_loss + alpha_loss;
}

Losses TorchModel::Differentiate(std::vector<const Sequence*> batch) {
  std::ranges::stable_sort(batch, std::greater(), &Sequence::rows);
  int64_t steps = 0;
  for (const Sequence* sequence : batch) steps += sequence->steps();
  crew_.Do([&](int member) {
    // Dealt there and back, so that the shards have about as many rows.
    std::vector<const Sequence*> hand;
    const int members = crew_.size();
    for (int i = 0; i < std::ssize(batch); ++i) {
      const int place = i % (2 * members);
      if (std::min(place, 2 * members - 1 - place) == member) hand.push_back(batch[i]);
    }
    Shard& shard = shards_[member];
    shard.batch.Pack(layout_, hand);
    shard.losses = {};
    const Tensor share = View(shard.batch.is_step, {-1, 1}) / steps;
    shard.gradients =
        neural::Gradients(config_.soft() ? SoftLoss(shard.batch, share, shard.losses)
                                         : ValueLoss(shard.batch, share, shard.losses),
                          learnt_);
  });
  Shard& total = shards_[0];
  for (const Shard& shard : std::span(shards_).subspan(1)) {
    for (size_t i = 0; i < learnt_.size(); ++i) total.gradients[i].add_(shard.gradients[i]);
    for (float Losses::* loss :
         {&Losses::critic, &Losses::value, &Losses::actor, &Losses::alpha, &Losses::entropy}) {
      total.losses.*loss += shard.losses.*loss;
    }
  }
  return total.losses;
}

float TorchModel::Descend(float learning_rate) {
  float norm = 0;
  for (Group& group : groups_) {
    const float rate =
        group.parameters == &alpha_parameters_ ? config_.alpha_learning_rate : learning_rate;
    norm = std::hypot(norm, group.adam.Step(GradientsOf(group), rate, config_.max_gradient_norm));
  }
  target_parameters_.Follow(critic_parameters_, config_.tau);
  return norm;
}

void TorchModel::Transfer(Archive& archive) {
  for (Group& group : groups_) archive(*group.parameters, group.adam);
  archive(target_parameters_);
}

Arrays TorchModel::Weights() const {
  Arrays arrays;
  for (const Group& group : groups_) group.parameters->Save(arrays);
  target_parameters_.Save(arrays);
  return arrays;
}

absl::Status TorchModel::Load(const Arrays& weights) {
  for (Group& group : groups_) ABSL_RETURN_IF_ERROR(group.parameters->Load(weights));
  return target_parameters_.Load(weights);
}

Arrays TorchModel::Gradients() const {
  Arrays arrays;
  for (const Group& group : groups_) group.parameters->Save(GradientsOf(group), arrays);
  return arrays;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Network>> LoadNetwork(const Layout& layout, const Arrays& arrays) {
  neural::SetUpTorch();
  Rng rng;
  auto network = std::make_unique<ActingNetwork>(layout, rng);
  ABSL_RETURN_IF_ERROR(network->parameters.Load(arrays));
  return network;
}

std::unique_ptr<Model> Model::Make(const Config& config, const Layout& layout, uint64_t seed,
                                   int threads) {
  neural::SetUpTorch();
  return std::make_unique<TorchModel>(config, layout, Rng(seed), threads);
}

}  // namespace shoal::qmix
