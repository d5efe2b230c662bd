// Section 6 of "A Method for Multi-AUV Cooperative Area Search in Unknown Environment Based on
// Reinforcement Learning".
#include "clients/papers/study.h"

namespace shoal {
namespace {

constexpr int kSeeds = 3;
constexpr int kEpisodes = 300;
constexpr int kTrials = 3000;
constexpr double kCoverage = 5;

// The paper gives no weights. With these, a random team's reward on the square has the shares that
// its Figure 13 shows at the start of training: 30% coverage, 40% uncertainty and 3% target.
std::string Task(const std::string& preset, double coverage = kCoverage, double uncertainty = 2.6) {
  return absl::StrFormat(
      "search --preset %s --set coverage_weight=%g --set uncertainty_weight=%g "
      "--set target_weight=0.02 --set collaboration_weight=0.8",
      preset, coverage, uncertainty);
}

void TrainAll(Study& study) {
  study.Begin("Training",
              "Each learner trains under the paper's reward, weighted by its Figure 13, " +
                  study.ByEffort("for a moment.", "for 300,000 steps with Shoal's hyperparameters.",
                                 "for 1,500,000 steps with its Table 2."));
  const std::string budget = study.ByEffort(
      " --steps 4000 --hp hidden=8 --hp validation_episodes=1",
      " --steps 300000 --hp decay_steps=300000 --hp validation_steps=15000 "
      "--hp validation_episodes=32",
      " --steps 1500000 --hp-set paper --hp validation_steps=25000 --hp validation_episodes=32");
  const auto runs = [&](const char* name, const std::string& learner, const std::string& task) {
    return Runs{name, learner + " " + task + budget, kSeeds};
  };
  study.Train({runs("sac-qmix", "sac-qmix", Task("square")),
               runs("octagon-sac-qmix", "sac-qmix", Task("octagon")),
               runs("qmix", "qmix", Task("square")), runs("octagon-qmix", "qmix", Task("octagon")),
               runs("no-coverage", "qmix", Task("square", /*coverage=*/0)),
               runs("no-uncertainty", "qmix", Task("square", kCoverage, /*uncertainty=*/0)),
               runs("vdn", "vdn", Task("square")), runs("dqn", "dqn", Task("square"))});
}

std::vector<Cell> Searched(Study& study, const std::string& label, const char* paper,
                           const std::string& preset, const std::string& player) {
  auto played = study.Play(Task(preset), player, kEpisodes);
  return {label, paper, Percent(played["coverage"]), Percent(played["success"]),
          Number(played["return"], 1)};
}

void CompareLearners(Study& study) {
  study.Begin("The four learners (Figures 6 and 10)",
              "They search the 420 m square for 50 decisions. A run converges at the step where "
              "its training return has made 90% of its rise; that is a median, with the range. VDN "
              "is not in the paper.");
  study.AddRow({"Learner", "Paper", "Converges at", "Coverage", "Target found", "Return"});
  for (const auto& [name, paper] :
       {std::pair<const char*, const char*>("sac-qmix", "Converges near 100,000 steps"),
        {"qmix", "Converges near 600,000 steps, to the same level"},
        {"vdn", ""},
        {"dqn", "Stays low"},
        {"lawnmower", ""},
        {"random", ""}}) {
    std::vector<Cell> row = Searched(study, name, paper, "square", name);
    const Sample steps = study.Converged(name);
    row.insert(row.begin() + 2, steps.runs.empty() ? "" : Median(steps));
    study.AddRow(row);
  }
  study.Plot("learners", {"sac-qmix", "qmix", "vdn", "dqn"},
             {"training/return", "training/coverage", "validation/return", "validation/coverage"});
  for (const std::string name : {"qmix", "sac-qmix"}) {
    study.Picture("square-" + name, "search --preset square", name);
  }
}

void VaryTheTask(Study& study) {
  study.Begin(
      "The octagon and the failed AUV (Figures 7 and 8)",
      "Two learners train on the octagon. Then the policies of the square lose their second "
      "AUV after 10 decisions, which they never met in training.");
  study.AddRow({"Case", "Paper", "Coverage", "Target found", "Return"});
  for (const std::string name : {"sac-qmix", "qmix"}) {
    study.AddRow(
        Searched(study, "Octagon, " + name, "High coverage; found", "octagon", "octagon-" + name));
    study.Picture("octagon-" + name, "search --preset octagon", "octagon-" + name);
  }
  study.AddRow(Searched(study, "Failed AUV, sac-qmix", "High coverage", "failure", "sac-qmix"));
  study.AddRow(Searched(study, "Failed AUV, qmix", "", "failure", "qmix"));
  study.Picture("failure", "search --preset failure", "sac-qmix");
}

void AblateTheReward(Study& study) {
  study.Begin("The reward's parts (Table 3, Figures 11 and 12)",
              "QMIX trains on the 420 m square with a part of the reward left out. It then has 40 "
              "decisions to find a random target in a 600 m square.");
  study.AddRow({"Reward", "Paper's success", "Success", "Paper's decisions", "Decisions"});
  const auto row = [&](const char* label, const char* player, const char* success,
                       const char* decisions) {
    auto played = study.Play("search --preset trial", player, kTrials);
    study.AddRow(
        {label, success, Percent(played["success"]), decisions, Number(played["decisions"], 1)});
  };
  row("Whole", "qmix", "99.7%", "10");
  row("Without coverage", "no-coverage", "92.7%", "13");
  row("Without uncertainty", "no-uncertainty", "87.3%", "13");
  row("random, untrained", "random", "", "");
  study.Plot("ablation", {"qmix", "no-coverage", "no-uncertainty"},
             {"training/coverage", "validation/coverage"});
}

}  // namespace

void ReproduceSearch(Study& study) {
  TrainAll(study);
  CompareLearners(study);
  VaryTheTask(study);
  AblateTheReward(study);
}

}  // namespace shoal
