// Section 5 of "Intention Recognition for Multiple AUVs in a Collaborative Search Mission".
#include <numeric>

#include "absl/strings/str_cat.h"
#include "clients/papers/study.h"
#include "clients/viewer/chart.h"
#include "clients/viewer/recording.h"
#include "envs/models/acoustic_channel.h"

namespace shoal {
namespace {

constexpr int kSeeds = 3;
constexpr int kEpisodes = 1000;
constexpr int kRecorded = 100;
constexpr const char* kSmoke = " --hp missions=6 --hp presets=dense --hp epochs=1";

void LosePackets(Study& study) {
  study.Begin(
      "Packet loss (Table 5)",
      "From the channel's formula, whose noise was fitted to this table. The paper's figures "
      "are in brackets.");
  study.AddRow({"Bits", "600 m", "700 m", "800 m"});
  const std::map<int, std::vector<double>> paper = {
      {72, {17.51, 52.45, 83.68}}, {144, {31.96, 77.39, 97.34}}, {288, {53.70, 94.89, 99.93}}};
  for (const auto& [bits, printed] : paper) {
    std::vector<Cell> row = {absl::StrCat(bits)};
    for (int i = 0; i < std::ssize(printed); ++i) {
      const double loss = PacketErrorRate({.packet_bits = bits}, 600 + 100 * i);
      absl::StrAppendFormat(&row.emplace_back(Percent({{loss, NAN, NAN, 1}}, 2)).text, " [%.2f]",
                            printed[i]);
    }
    study.AddRow(row);
  }
}

void TuneResCnn(Study& study) {
  study.Begin(
      "ResCNN's accuracy by hyperparameter (Table 6)",
      absl::StrCat("On held-out missions, with the paper's figures in brackets. No run stops "
                   "early, and the rate falls to a tenth over its epochs.",
                   study.ByEffort("",
                                  " The grid is shortened: 7 and 8 epochs stand for 350 and "
                                  "400, on 600 missions in place of 3,000.",
                                  "")));
  constexpr int kBatches[] = {128, 256, 512};
  constexpr double kRates[] = {0.01, 0.001, 0.0001};
  const std::map<int, std::vector<double>> paper = {
      {350, {94.42, 94.98, 90.89, 94.68, 95.40, 94.68, 95.02, 95.57, 94.38}},
      {400, {94.81, 95.53, 93.83, 95.10, 95.83, 94.93, 95.10, 95.57, 95.10}}};
  std::vector<Runs> grid;
  for (const auto& [epochs, printed] : paper) {
    const int ours = study.ByEffort(1, epochs / 50, epochs);
    const std::string budget =
        absl::StrFormat(" --hp missions=%d --hp epochs=%d --hp patience=%d --hp decay=%.4f",
                        study.ByEffort(0, 600, 3000), ours, ours, std::pow(0.1, 1.0 / ours));
    for (const int batch : kBatches) {
      for (const double rate : kRates) {
        grid.push_back({absl::StrCat("grid-", epochs, "-", batch, "-", rate),
                        absl::StrCat("cbir intent --hp batch=", batch, " --hp learning_rate=", rate,
                                     study.ByEffort(kSmoke, budget, budget)),
                        kSeeds});
      }
    }
  }
  study.Train(grid);
  study.AddRow({"Epochs and batch", "Rate 0.01", "Rate 0.001", "Rate 0.0001"});
  auto runs = grid.begin();
  for (const auto& [epochs, printed] : paper) {
    for (auto figure = printed.begin(); const int batch : kBatches) {
      std::vector<Cell> row = {
          absl::StrCat(study.ByEffort(epochs, epochs / 50, epochs), ", ", batch)};
      while (row.size() <= std::size(kRates)) {
        row.push_back(Percent(study.Reported(runs++->name)["as_sent/accuracy"]));
        absl::StrAppendFormat(&row.back().text, " [%.2f]", *figure++);
      }
      study.AddRow(row);
    }
  }
}

void CompareModels(Study& study) {
  study.Begin("The four models (Table 7, Figure 10)",
              "Accuracy on held-out missions. The paper's measure is the intent as the packet was "
              "sent; steering needs the present one.");
  const std::pair<std::string, const char*> models[] = {
      {"rescnn", "95.83%"}, {"cnn", "94.98%"}, {"lstm", "94.55%"}, {"gan", "94.85%"}};
  std::vector<Runs> runs;
  std::vector<std::string> names;
  for (const auto& [model, paper] : models) {
    runs.push_back(
        {model, "cbir intent --hp model=" + model + study.ByEffort(kSmoke, "", ""), kSeeds});
    names.push_back(model);
  }
  runs.push_back({"steering",
                  absl::StrCat("cbir intent --hp-set steering", study.ByEffort(kSmoke, "", "")),
                  kSeeds});
  study.Train(runs);
  study.AddRow({"Model", "Paper", "As sent", "Present"});
  const auto row = [&](const char* label, const char* paper, const std::string& name,
                       const std::string& figure) {
    auto reported = study.Reported(name);
    study.AddRow({label, paper, Percent(reported["as_sent/" + figure], 2),
                  Percent(reported["present/" + figure])});
  };
  for (const auto& [model, paper] : models) row(model.c_str(), paper, model, "accuracy");
  row("Shoal's steering set", "", "steering", "accuracy");
  row("Always the commonest intent", "", "rescnn", "majority");
  study.Plot("losses", names, {"learner/loss", "validation/accuracy"});
}

// Eq. 6, averaged over a recording's missions. One that has ended keeps its last value.
absl::StatusOr<Series> TotalDpp(const std::string& path, std::string name, int colour) {
  ABSL_ASSIGN_OR_RETURN(const auto recording, Recording::Open(path));
  std::vector<std::vector<double>> missions;
  size_t longest = 0;
  double decision_s = 0;
  ABSL_RETURN_IF_ERROR(recording->ForEach(std::nullopt, [&](Trajectory mission) -> absl::Status {
    const Spec& spec = mission.spec();
    ABSL_ASSIGN_OR_RETURN(const int state, spec.FieldIndex(kState));
    ABSL_ASSIGN_OR_RETURN(const int dpp,
                          IndexByName(spec.fields[state].features, "dpp", "state", "feature"));
    const size_t first =
        mission.layout().field(state).start + spec.fields[state].features[dpp].offset;
    std::vector<double>& totals = missions.emplace_back();
    for (int step = 0; step <= mission.record().steps; ++step) {
      ABSL_RETURN_IF_ERROR(mission.Seek(step));
      const std::span<const float> each = mission.row().subspan(first, spec.agents());
      totals.push_back(std::reduce(each.begin(), each.end(), 0.0));
    }
    longest = std::max(longest, totals.size());
    decision_s = spec.decision_s;
    return absl::OkStatus();
  }));
  Series series{.name = std::move(name), .colour = colour};
  for (size_t step = 0; step < longest; ++step) {
    std::vector<double> totals;
    totals.reserve(missions.size());
    for (const auto& mission : missions)
      totals.push_back(mission[std::min(step, mission.size() - 1)]);
    const Estimate mean = EstimateMean(totals);
    series.points.push_back({step * decision_s, mean.mean, mean.low, mean.high});
  }
  return series;
}

absl::StatusOr<std::string> DrawTotalDpp(Study& study) {
  std::vector<svg::Figure> figures;
  for (const std::string preset : {"dense", "sparse"}) {
    Chart chart{"Total DPP in metres, " + preset, "seconds; bands span the mean's 95% interval"};
    for (const std::string player : {"hold", "steering"}) {
      const std::string path = study.Record(absl::StrCat(preset, "-", player),
                                            "intent --preset " + preset, player, kRecorded);
      ABSL_ASSIGN_OR_RETURN(Series series,
                            TotalDpp(path, player == "hold" ? "without recognition" : "with it",
                                     std::ssize(chart.series)));
      chart.series.push_back(std::move(series));
    }
    figures.push_back(DrawChart(chart));
  }
  return svg::Document(svg::Grid(figures, /*columns=*/2));
}

void FlyMissions(Study& study) {
  study.Begin(
      "Arrival with and without recognition (Tables 8 and 9, Figures 12 to 15)",
      "`hold` is the paper's method without recognition. With it, the steering set guesses. "
      "The change is over the missions that both complete. The curves are means of 100 "
      "missions, in which one that has ended keeps its last value.");
  study.AddRow({"Case", "Paper", "Success", "Arrival, s", "Change, s"});
  const auto rows = [&](const std::string& label, const std::string& preset, const char* without,
                        const char* with) {
    const std::string task = "intent --preset " + preset;
    auto hold = study.Play(task, "hold", kEpisodes);
    auto steering = study.Play(task, "steering", kEpisodes);
    study.AddRow(
        {label + ", without", without, Percent(hold["success"]), Number(hold["arrival_time"]), ""});
    study.AddRow({label + ", with", with, Percent(steering["success"]),
                  Number(steering["arrival_time"]),
                  Number(study.Gain(task, "hold", "steering", kEpisodes)["arrival_time"])});
  };
  rows("A (dense)", "dense", "4,219 s", "3,140.5 s");
  rows("B (sparse)", "sparse", "Fails", "15,340.5 s");
  study.AddFigure("total-dpp", DrawTotalDpp(study));
  for (const std::string player : {"hold", "steering"}) {
    study.Picture("paths-" + player, "intent --preset sparse", player);
  }
}

}  // namespace

void ReproduceIntent(Study& study) {
  LosePackets(study);
  TuneResCnn(study);
  CompareModels(study);
  FlyMissions(study);
}

}  // namespace shoal
