// `haql` and `q-learning`: tabular Q-learning on formation, with and without advice.
#include <cmath>

#include "envs/formation/config.h"
#include "learners/common/run.h"
#include "learners/haql/probe.h"
#include "learners/haql/q_learning.h"
#include "learners/haql/table_policy.h"

namespace shoal::haql {
namespace {

class TabularLearner final : public Learner {
 public:
  explicit TabularLearner(bool advised) : advised_(advised) {}

  void Declare(Options& options) override {
    options.Add("worlds", &worlds_, {1, 4096},
                "Worlds that feed the same tables. More are quicker, but need more steps.");
    options.Add("alpha", &rates_.alpha, {0, 1}, "The learning rate.");
    options.Add("gamma", &rates_.gamma, {0, 1}, "The discount.");
    options.Add("epsilon", &rates_.epsilon, {0, 1}, "The chance of a random move.");
    options.Add("initial_q", &rates_.initial_q, {-1e4, 1e4}, "The value of a move not yet tried.");
    if (advised_) {
      options.Add("beta", &rates_.beta, {0, 100}, "The weight of the heuristic H.");
      options.Add("delta", &rates_.delta, {0, 100}, "How far above the best H lifts its move.");
      options.Add("advice_steps", &advice_steps_, {1, 1e15},
                  "World steps over which the chance of applying H fades from 1 to 0.");
    }
    options.Add("probe_steps", &probe_steps_, {1, 1e15},
                "The least world steps between two quick trials on Q alone.");
    options.Add("probe_share", &probe_share_, {0, 1},
                "Trials also lie at least this share of the steps so far apart.");
    options.Add("stop_at_stretch", &stop_at_stretch_, {0, 1e6},
                "Stop at the first collision-free solution within this stretch. 0 never stops.");
    validation_.Declare(options);
  }

  absl::Status Prepare(Run& run) override {
    const Spec& spec = run.spec();
    ABSL_RETURN_IF_ERROR(CheckScenario(spec));
    ABSL_ASSIGN_OR_RETURN(const auto config,
                          Configure<formation::Config>(spec.scenario, spec.options));
    if (config.varies()) {
      return Invalid(
          "a table learns one layout, but these options draw a new one for each episode; fix one "
          "with --set layout_seed=1");
    }
    ABSL_ASSIGN_OR_RETURN(map_, formation::MakeMap(config));
    ABSL_RETURN_IF_ERROR(run.SetValidation(validation_));

    SeatRequest request = {.fields = {std::string(kObservation)},
                           .final_fields = {std::string(kObservation)}};
    if (advised_ && config.draws_walls()) request.fields.emplace_back(formation::kMapField);
    ABSL_ASSIGN_OR_RETURN(pool_, run.OpenPool({.worlds = worlds_, .seats = {request}}));
    uavs_ = run.seat().agents;
    reader_.emplace(spec.field(kObservation));
    learning_.emplace(rates_, run.Seed(Purpose::kLearner));
    decisions_.resize(pool_->worlds());

    if (!run.shared() && run.seat().size() == spec.agents()) {
      ABSL_ASSIGN_OR_RETURN(probe_, Probe::Open(run.client(), spec));
    } else if (stop_at_stretch_ > 0) {
      return Invalid("stop_at_stretch needs the whole fleet, in worlds of the run's own");
    }
    return absl::OkStatus();
  }

  absl::Status Train(Run& run) override {
    std::vector<Batch*> batches(pool_->parts());
    for (bool acted = false;; acted = true) {
      for (int part = 0; part < pool_->parts(); ++part) {
        ABSL_ASSIGN_OR_RETURN(batches[part], run.Receive(part));
        if (acted) Learn(run, *batches[part]);
      }
      ABSL_RETURN_IF_ERROR(LookForSolution(run));
      if (best_.stretch <= stop_at_stretch_ || !run.Continue()) return absl::OkStatus();
      for (int part = 0; part < pool_->parts(); ++part) {
        Act(run, *batches[part]);
        ABSL_RETURN_IF_ERROR(pool_->Send(part));
      }
    }
  }

  void Transfer(Archive& archive) override { archive(*learning_, next_probe_, best_); }

  absl::StatusOr<Candidate> Current(const Run& run) override {
    return run.Pack(ToPolicy(learning_->tables(), run.spec()));
  }

 private:
  void Act(const Run& run, Batch& batch) {
    SeatData& seat = batch.seats[0];
    const bool advising = advised_ && run.steps() < advice_steps_;
    const float advice_chance = 1 - static_cast<float>(run.steps()) / advice_steps_;
    for (const int world : batch.running) {
      if (advising && !adviser_) {
        const size_t cells = map_.width() * map_.height();
        if (seat.fields.size() > 1) map_.ReadWalls(seat.fields[1].subspan(world * cells, cells));
        adviser_.emplace(map_, run.spec().agents());
      }
      std::vector<QLearning::Decision>& decisions = decisions_[batch.first_world + world];
      size_t row = world * uavs_.size();
      for (const int uav : uavs_) {
        const Situation situation = reader_->Read(seat.fields[0], row);
        const MoveSet advice = advising ? adviser_->Advise(uav, situation) : 0;
        decisions.push_back(learning_->Choose(uav, situation, advice, advice_chance));
        seat.actions[row++] = decisions.back().move;
      }
    }
  }

  void Learn(Run& run, const Batch& batch) {
    const auto timer = run.TimeUpdate();
    const SeatData& seat = batch.seats[0];
    // Learns from the row `index` of `observations`, and leaves the world with nothing to await.
    const auto learn = [&](int world, std::span<const float> observations, size_t index) {
      std::vector<QLearning::Decision>& decisions = decisions_[batch.first_world + world];
      for (size_t i = 0; i < decisions.size() && batch.stepped; ++i) {
        learning_->Learn(uavs_[i], decisions[i], seat.rewards[world * uavs_.size() + i],
                         reader_->Read(observations, index * uavs_.size() + i));
      }
      decisions.clear();
    };
    for (size_t index = 0; index < batch.finished.size(); ++index) {
      const Finished& finished = batch.finished[index];
      if (finished.outcome != Outcome::kAborted) learn(finished.world, seat.final_fields[0], index);
    }
    for (const Begun& begun : batch.begun) decisions_[batch.first_world + begun.world].clear();
    for (const int world : batch.running) learn(world, seat.fields[0], world);
  }

  // Has the run validate, and so keep, the tables whenever a trial beats the best so far.
  absl::Status LookForSolution(Run& run) {
    if (!probe_ || run.steps() < next_probe_) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::optional<Solution> found, probe_->Try(learning_->tables()));
    if (found && *found < best_) {
      ABSL_RETURN_IF_ERROR(run.Validate().status());
      if (std::isinf(best_.stretch)) run.Report("first_solution_step", run.steps());
      best_ = *found;
      if (best_.stretch <= stop_at_stretch_) run.Report("good_solution_step", run.steps());
    }
    next_probe_ = run.steps() + std::max<int64_t>(probe_steps_, run.steps() * probe_share_);
    return absl::OkStatus();
  }

  bool advised_;
  int worlds_ = 8;
  Rates rates_;
  int64_t advice_steps_ = 100'000;
  int64_t probe_steps_ = 100;
  double probe_share_ = 0.004;
  float stop_at_stretch_ = 0;
  // The layout is fixed and the tables choose without chance, so one episode tells all.
  Validation validation_ = {
      .every_steps = 50'000,
      .episodes = 1,
      .rank_by = {"success", "arrived", "-collisions", "-makespan", "-sum_of_costs"}};

  Pool* pool_ = nullptr;
  std::vector<int> uavs_;
  formation::Grid map_;
  std::optional<SituationReader> reader_;
  std::optional<Adviser> adviser_;
  std::optional<Probe> probe_;
  std::vector<std::vector<QLearning::Decision>> decisions_;  // [world][uav]; empty at a checkpoint.

  std::optional<QLearning> learning_;
  int64_t next_probe_ = 0;
  Solution best_ = {INFINITY, INFINITY};
};

Algorithm Tabular(std::string name, std::string summary, bool advised) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .budget = {.steps = 1'000'000},
          .make = [advised] { return std::make_unique<TabularLearner>(advised); },
          .load = LoadTables};
}

}  // namespace

std::vector<Algorithm> Algorithms() {
  return {Tabular("haql", "Tabular Q-learning for formation, sped up by advice from the map.",
                  /*advised=*/true),
          Tabular("q-learning", "The same tables as haql, learnt without advice.",
                  /*advised=*/false)};
}

}  // namespace shoal::haql
