#include "learners/mappo/config.h"

#include "absl/strings/str_split.h"

namespace shoal::mappo {
namespace {

constexpr int kMaxHidden = 1024;

Preset Set(std::string name, std::string help, std::string_view pairs) {
  Preset set{std::move(name), std::move(help)};
  for (const std::string_view pair : absl::StrSplit(pairs, ' ')) {
    set.settings.insert(std::pair<std::string, std::string>(absl::StrSplit(pair, '=')));
  }
  return set;
}

}  // namespace

void Architecture::Declare(Options& options) {
  options.Add("hidden", &hidden, {1, kMaxHidden}, "The width of the actor's layers.");
  options.Add("layers", &layers, {1, 8}, "ReLU layers in the actor, and in the critic.");
  options.Add("recurrent", &recurrent, "Whether a GRU follows those layers.");
  options.Add("identities", &identities, {0, 1024},
              "An agent is told its number in its team, modulo this. With 0 it is not.");
  options.Add("spread", &spread, {0.001, 2},
              "A continuous part's standard deviation at the start, as a share of half its range. "
              "It can at most double.");
  options.Add("temperature", &temperature, {0, 10},
              "How the saved policy acts: 0 takes the likeliest action, and 1 draws as training "
              "does.");
}

void Config::Declare(Options& options) {
  options.Add("central_critic", &central_critic,
              "Whether the critic sees the global state beside the agent's own inputs.");
  actor.Declare(options);
  options.Add("critic_hidden", &critic_hidden, {1, kMaxHidden},
              "The width of the critic's layers.");
  options.Add(
      "standardise", &standardise,
      "Whether inputs are scaled by their mean and variance so far, or only by their bounds.");
  options.Add("gamma", &gamma, {0, 1}, "The discount for each step.");
  options.Add("lambda", &lambda, {0, 1}, "Of the advantages. 0 looks one step ahead.");
  options.Add("team_share", &team_share, {0, 1},
              "Moves each agent's reward this share of the way to the mean of its seat's.");
  options.Add("reward_exponent", &reward_exponent, {0.01, 1},
              "Then raises its size to this power. Under 1, small rewards count for more.");
  options.Add("failure_penalty", &failure_penalty, {0, 1e9},
              "Taken from each agent's last reward if an episode terminates with the metric "
              "`success` at 0.");
  options.Add("clip", &clip, {0.001, 10},
              "An update gains nothing from changing an action's chance by more than this share.");
  options.Add("entropy", &entropy, {0, 10},
              "The weight of the discrete parts' entropy at the start.");
  options.Add("final_entropy", &final_entropy, {0, 10}, "The weight that it falls to.");
  options.Add("entropy_floor", &entropy_floor, {0, 1},
              "The weight grows while that entropy is under this share of what it began at. The "
              "share falls to 0 in half of decay_steps.");
  options.Add("continuous_entropy", &continuous_entropy, {0, 10},
              "The weight of the continuous parts' entropy.");
  options.Add("optimiser", &optimiser, {"muon", "adam"},
              "For the hidden layers' weights. The rest always use Adam.");
  options.Add("learning_rate", &learning_rate, {0, 1}, "The rate at the start.");
  options.Add("final_learning_rate", &final_learning_rate, {0, 1}, "The rate that it falls to.");
  options.Add("decay_steps", &decay_steps, {1, 1e15},
              "World steps over which the rate and `entropy` fall.");
  options.Add("max_gradient_norm", &max_gradient_norm, {1e-6, 1e9},
              "Each network's gradient is scaled down to at most this length.");
  options.Add("worlds", &worlds, {1, 16384},
              "Worlds played at once. In an arena with fewer, the horizon grows to make up.");
  options.Add("horizon", &horizon, {1, 4096}, "Steps of each world in an update.");
  options.Add("epochs", &epochs, {1, 100}, "Passes over those steps.");
  options.Add("minibatches", &minibatches, {1, 4096}, "Gradient steps in a pass.");
  options.Add("sequence_steps", &sequence_steps, {1, 4096},
              "The most steps that a gradient goes back through a GRU.");
  options.AddText("opponents", &opponents, "`self` and built-in controllers, separated by commas",
                  "Each training episode draws the other team's controller from these. `self` is "
                  "a past policy. If empty, --seat decides.");
  options.Add("past_policies", &past_policies, {1, 256}, "The latest policies that `self` keeps.");
  options.Add("snapshot_steps", &snapshot_steps, {1, 1e15},
              "World steps between one such policy and the next.");
  validation.Declare(options);
}

std::vector<Preset> NamedSets() {
  return {
      Set("trial", "For search's `trial`.",
          "decay_steps=1500000 gamma=0.97 lambda=0.8 horizon=20 worlds=256 minibatches=8 "
          "entropy_floor=0 temperature=0 reward_exponent=0.5 critic_hidden=48 "
          "validation_episodes=2000 validation_steps=250000"),
      Set("unknown", "For search's `unknown`, with extended observations.",
          "decay_steps=2000000 gamma=0.97 lambda=0.8 horizon=20 worlds=256 minibatches=8 "
          "entropy_floor=0 reward_exponent=0.35 validation_episodes=0"),
      Set("islands", "For islands' `duel-6`.",
          "decay_steps=11000000 opponents=admiral,admiral,rules validation_episodes=0 lambda=0.7 "
          "gamma=0.95 entropy=0.025 final_entropy=0.005 entropy_floor=0 horizon=30 worlds=256 "
          "minibatches=8 learning_rate=0.008 hidden=96 temperature=0"),
      Set("swarm", "For swarm's `obstacles`.",
          "decay_steps=16000000 validation_episodes=200 validation_steps=400000 "
          "learning_rate=0.004 final_learning_rate=0.00005 hidden=32 critic_hidden=48 identities=0 "
          "team_share=1 gamma=0.99 lambda=0.95 worlds=512 horizon=64 minibatches=16 "
          "continuous_entropy=0.0015 temperature=0.7 reward_exponent=0.4"),
      Set("formation", "For formation's `shuffle`.",
          "decay_steps=1500000 validation_episodes=0 gamma=0.9 lambda=0.5 central_critic=false "
          "identities=0 critic_hidden=48 hidden=48 entropy=0.25 final_entropy=0.05 "
          "entropy_floor=0"),
      Set("intent", "For intent's `sparse`.",
          "decay_steps=1200000 validation_episodes=0 gamma=0.99 lambda=0.9 horizon=32 "
          "team_share=0.5 entropy=0.01 final_entropy=0.001 entropy_floor=0 minibatches=8 "
          "temperature=0"),
      Set("cartpole", "For the CartPole example.",
          "decay_steps=60000 validation_episodes=16 validation_steps=10000 central_critic=false "
          "hidden=32 critic_hidden=32 layers=1 worlds=64 horizon=16 epochs=8 minibatches=2 "
          "learning_rate=0.06 clip=0.4 lambda=0.95 gamma=0.98 entropy=0.01 final_entropy=0.01 "
          "entropy_floor=0 temperature=0 standardise=false"),
  };
}

}  // namespace shoal::mappo
