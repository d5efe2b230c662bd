// Section 6 of "A Method for Multi-AUV Cooperative Area Search in Unknown Environment Based on
// Reinforcement Learning".
#include "clients/papers/study.h"

namespace shoal {
namespace {

constexpr int kSeeds = 3;
constexpr int kEpisodes = 300;
constexpr int kTrials = 3000;

Runs Learner(const Study& study, const std::string& name, const std::string& algorithm,
             const std::string& task) {
  const std::string budget = study.ByEffort(
      " --steps 4000 --hp hidden=8 --hp validation_episodes=1",
      " --steps 300000 --hp decay_steps=300000 --hp validation_steps=15000 --hp "
      "validation_episodes=32",
      " --steps 1500000 --hp-set paper --hp validation_steps=25000 --hp validation_episodes=32");
  return {name, algorithm + " search " + task + budget, kSeeds};
}

std::vector<Cell> Searched(Study& study, const std::string& label, const char* paper,
                           const std::string& preset, const std::string& player) {
  auto played = study.Play("search --preset " + preset, player, kEpisodes);
  return {label, paper, Percent(played["coverage"]), Percent(played["success"]),
          Number(played["return"], 1)};
}

void CompareLearners(Study& study) {
  study.Begin("The four learners (Figures 6 and 10)",
              std::string("Each trains on the 420 m square under the paper's reward, ") +
                  study.ByEffort("for a moment.", "for 300,000 steps with Shoal's hyperparameters.",
                                 "for 1,500,000 steps with its Table 2.") +
                  " VDN is not in the paper.");
  const std::pair<const char*, const char*> learners[] = {
      {"sac-qmix", "Converges near 100,000 steps"},
      {"qmix", "Converges near 600,000 steps, to the same level"},
      {"vdn", ""},
      {"dqn", "Stays low"}};
  std::vector<Runs> runs;
  std::vector<std::string> names;
  for (const auto& [name, paper] : learners) {
    runs.push_back(Learner(study, name, name, "--preset square"));
    names.emplace_back(name);
  }
  study.Train(runs);
  study.AddRow({"Learner", "Paper", "Coverage", "Target found", "Return"});
  for (const auto& [name, paper] : learners)
    study.AddRow(Searched(study, name, paper, "square", name));
  study.AddRow(Searched(study, "lawnmower", "", "square", "lawnmower"));
  study.AddRow(Searched(study, "random", "", "square", "random"));
  study.Plot("learners", names,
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
  study.Train({Learner(study, "octagon-sac-qmix", "sac-qmix", "--preset octagon"),
               Learner(study, "octagon-qmix", "qmix", "--preset octagon")});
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
  study.Train(
      {Learner(study, "no-coverage", "qmix", "--preset square --set coverage_weight=0"),
       Learner(study, "no-uncertainty", "qmix", "--preset square --set uncertainty_weight=0")});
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
  CompareLearners(study);
  VaryTheTask(study);
  AblateTheReward(study);
}

}  // namespace shoal
