// The simulations of "Neural Swarm Control Algorithm for Underwater Vehicles".
#include <algorithm>

#include "clients/papers/study.h"

namespace shoal {
namespace {

constexpr int kSeeds = 10;

struct Case {
  std::string name;
  const char* label;
  std::string task;
  const char* paper;
};

// Each run's lower success on the two test routes.
Sample OnTestRoutes(Study& study, const std::string& task, const std::string& runs) {
  Sample worst = study.Play(task + " --set route=test-a", runs, 10)["success"];
  const Sample other = study.Play(task + " --set route=test-b", runs, 10)["success"];
  for (size_t i = 0; i < other.runs.size(); ++i)
    worst.runs[i] = std::min(worst.runs[i], other.runs[i]);
  return worst;
}

void TrainAndTest(Study& study, const std::string& prefix, const std::string& flags) {
  const Case cases[] = {
      {prefix + "open", "Open water", "swarm --preset open", "Most runs pass"},
      {prefix + "obstacles", "Obstacles", "swarm --preset obstacles", "About 10% pass"},
      {prefix + "no-limit", "A leader with no turn limit",
       "swarm --preset open --set turn_radius_m=0", "None passes; followers enter its sonar"}};
  const std::string budget =
      study.ByEffort(" --steps 1000 --hp population=4 --hp validation_episodes=0", flags, flags);
  std::vector<Runs> runs;
  for (const Case& each : cases) runs.push_back({each.name, "hcae " + each.task + budget, kSeeds});
  study.Train(runs);
  study.AddRow({"Case", "Paper", "Runs that pass", "Success on random routes",
                "Ended in the leader's sonar", "World steps, median"});
  for (const Case& each : cases) {
    auto played = study.Play(each.task, each.name, 200);
    study.AddRow({each.label, each.paper, Passed(OnTestRoutes(study, each.task, each.name), 1),
                  Percent(played["success"]), Percent(played["in_leader_sonar"]),
                  Median(study.Reported(each.name)["world_steps"])});
  }
  for (const Case& each : cases)
    study.Picture(each.name, each.task + " --set route=test-a", each.name);
}

}  // namespace

void ReproduceSwarm(Study& study) {
  study.Begin("Trained on two routes, as in the paper",
              "A run passes if its network finishes both test routes from each of 10 starts. Each "
              "also plays 200 random routes.");
  TrainAndTest(study, "two-routes-", " --hp-set paper --steps 10000000");
  study.Begin("Trained on new routes each round",
              "This is Shoal's default. A run stops once it validates, or at 30 million steps.");
  TrainAndTest(study, "", " --steps 30000000");
}

}  // namespace shoal
