// "A Method of UAV Formation Transformation Based on Reinforcement Learning Multi-agent" reports no
// experiment. This tests its claim that the heuristic speeds Q-learning up.
#include "absl/strings/str_cat.h"
#include "clients/papers/study.h"

namespace shoal {

void ReproduceFormation(Study& study) {
  constexpr double kGoodStretch = 1.3;
  const std::string budget = absl::StrFormat(" --hp stop_at_stretch=%g --steps %d", kGoodStretch,
                                             study.ByEffort(2'000, 1'000'000, 1'000'000));
  std::vector<Runs> all;
  for (const char* preset : {"wedge", "crossing", "cluttered"}) {
    for (const char* learner : {"haql", "q-learning"}) {
      all.push_back({absl::StrCat(preset, "-", learner),
                     absl::StrCat(learner, " formation --preset ", preset, budget), 10});
    }
  }
  study.Begin(
      "World steps to a solution, with and without the heuristic",
      "A solution flies the fleet home on Q alone, without a collision. A good one takes at "
      "most 1.3 times the lower bound. Figures are medians, with the range of the runs, "
      "which stop at 1,000,000 steps.");
  study.Train({all.rbegin(), all.rend()});
  study.AddRow({"Map and learner", "To a first solution", "To a good one"});
  for (const Runs& runs : all) {
    auto reported = study.Reported(runs.name);
    const auto steps = [&](const char* figure) {
      reported[figure].runs.resize(reported["seed"].runs.size(), NAN);  // If no run got there.
      return Median(reported[figure]);
    };
    study.AddRow({runs.name, steps("first_solution_step"), steps("good_solution_step")});
  }
  study.Picture("crossing", "formation --preset crossing", "crossing-haql");
}

}  // namespace shoal
