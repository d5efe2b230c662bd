// The four simulations of "A Multi-Agent Based Intelligent Training System for Unmanned Surface
// Vehicles".
#include "clients/papers/study.h"

namespace shoal {

void ReproduceIslands(Study& study) {
  constexpr int kEpisodes = 2000;
  const std::string smoke = study.ByEffort(
      " --hp generations=2 --hp population=4 --hp episodes=1 --hp validation_episodes=0", "", "");
  const auto paper = [&](const std::string& preset, const std::string& from = "") -> Runs {
    const std::string start =
        from.empty() ? "" : " --hp start_from=runs/" + from + "/seed-{seed}/population.txt";
    return {preset, "gft islands --preset " + preset + " --hp-set paper" + start + smoke, 8};
  };
  const auto wins = [&](const std::string& preset, const std::string& player) {
    return Percent(study.Play("islands --preset " + preset, player, kEpisodes)["red_win"]);
  };
  const std::vector<std::string> presets = {"duel-6", "duel-3", "outgunned-10", "hunt-15"};

  study.Begin(
      "Red's wins against the rules (Figures 10 and 11)",
      "The paper's tree trains with its Table 3. The third scenario starts from the first's "
      "population, and the fourth from the third's. Shoal's tree trains on `duel-6` alone.");
  study.Train(
      {{"shoal-tree", "gft islands --preset duel-6" + smoke, 3}, paper("duel-6"), paper("duel-3")});
  study.Train({paper("outgunned-10", "duel-6")});
  study.Train({paper("hunt-15", "outgunned-10")});
  study.AddRow({"Scenario", "Paper", "The paper's tree", "Shoal's tree", "rules, untrained"});
  for (const std::string& preset : presets) {
    study.AddRow({preset, "At least 82%", wins(preset, preset), wins(preset, "shoal-tree"),
                  wins(preset, "rules")});
  }
  study.Plot("fitness", presets, {"learner/best_fitness", "learner/mean_fitness"});
  study.Picture("duel-6", "islands --preset duel-6", "duel-6");
}

}  // namespace shoal
