#include "clients/papers/study.h"

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "clients/cli/output.h"
#include "clients/viewer/curves.h"
#include "envs/core/files.h"

namespace shoal {
namespace {

namespace fs = std::filesystem;

constexpr int kSmokeEpisodes = 4;

// A command's progress comes before its JSON, in the same stream.
std::string JsonPart(const std::string& output) {
  return output.substr(std::min(("\n" + output).find("\n{\n"), output.size()));
}

absl::StatusOr<Json> ParseObject(const std::string& text) {
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return absl::DataLossError("it is not a JSON object");
  return json;
}

double NumberOf(const Json& value) { return value.is_number() ? value.get<double>() : NAN; }

std::string FolderOf(const std::string& runs, std::string_view seed) {
  return absl::StrCat("runs/", runs, "/seed-", seed);
}

std::string TrainCommand(const Runs& runs, const std::string& seed) {
  // With one thread, the result does not depend on the machine's cores.
  return absl::StrCat("train ", absl::StrReplaceAll(runs.flags, {{"{seed}", seed}}), " --seed ",
                      seed, " --threads 1 --out ", FolderOf(runs.name, seed));
}

}  // namespace

void Study::Begin(std::string title, std::string text) {
  sections_.push_back({std::move(title), std::move(text)});
}

void Study::AddRow(std::vector<Cell> row) { sections_.back().table.push_back(std::move(row)); }

void Study::Train(const std::vector<Runs>& all) {
  std::vector<Job> jobs;
  size_t finished = 0;
  for (const Runs& runs : all) {
    const int seeds = seeds_.value_or(ByEffort(1, runs.seeds, runs.seeds));
    sections_.back().commands.push_back(
        absl::StrCat("for s in {1..", seeds, "}; do shoal ", TrainCommand(runs, "$s"), "; done"));
    for (int seed = 1; seed <= seeds && status_.ok(); ++seed) {
      const fs::path folder = FolderOf(runs.name, absl::StrCat(seed));
      const fs::path result = folder / "result.json";
      const fs::path checkpoint = folder / "checkpoint.bin";
      if (const auto kept = ReadFile(result); kept.ok()) {
        status_ = Within(result.string(), Keep(runs.name, *kept));
        continue;
      }
      const auto done = [=, this, &runs, &finished,
                         &jobs](const std::string& output) -> absl::Status {
        std::cerr << "trained " << folder.string() << " (" << ++finished << " of " << jobs.size()
                  << ")\n";
        ABSL_RETURN_IF_ERROR(Keep(runs.name, JsonPart(output)));
        ABSL_RETURN_IF_ERROR(WriteFile(result, JsonPart(output)));
        std::error_code stays;
        fs::remove(checkpoint, stays);  // With its replay buffer it may take a gigabyte.
        return absl::OkStatus();
      };
      std::error_code absent;
      jobs.push_back({absl::StrCat(TrainCommand(runs, absl::StrCat(seed)), " --json",
                                   fs::exists(checkpoint, absent) ? " --resume" : ""),
                      done});
    }
  }
  if (status_.ok()) status_ = RunJobs(jobs, jobs_);
}

absl::Status Study::Keep(const std::string& runs, const std::string& result) {
  ABSL_ASSIGN_OR_RETURN(const Json json, ParseObject(result));
  std::map<std::string, double>& figures = reported_[runs].emplace_back();
  for (const auto& [name, value] : json.items()) figures[name] = NumberOf(value);
  std::ranges::sort(reported_[runs], {}, [](auto& each) { return each["seed"]; });
  return absl::OkStatus();
}

Study::Samples Study::Reported(const std::string& runs) const {
  Samples samples;
  if (!status_.ok()) return samples;
  const auto& all = reported_.at(runs);
  for (size_t run = 0; run < all.size(); ++run) {
    for (const auto& [name, value] : all[run]) {
      samples[name].runs.resize(all.size(), NAN);
      samples[name].runs[run] = value;
    }
  }
  for (auto& [name, sample] : samples) sample.estimate = EstimateMean(sample.runs);
  return samples;
}

Sample Study::Converged(const std::string& runs) {
  Sample steps;
  for (size_t seed = 1; reported_.contains(runs) && seed <= reported_[runs].size(); ++seed) {
    const absl::StatusOr<std::vector<Chart>> charts = ChartCurves(
        {.groups = {{runs, {FolderOf(runs, absl::StrCat(seed))}}}, .curves = {"training/return"}});
    status_.Update(charts.status());
    if (!status_.ok()) return {};
    const std::vector<Series::Point>& points = (*charts)[0].series[0].points;
    const double top = std::ranges::max(points, {}, &Series::Point::y).y;
    const double level = std::lerp(points[0].y, top, 0.9);
    steps.runs.push_back(
        std::ranges::find_if(points, [&](auto point) { return point.y >= level; })->x);
  }
  return steps;
}

std::string Study::Run(const std::string& command) {
  std::string printed;
  if (!status_.ok()) return printed;
  sections_.back().commands.push_back("shoal " + command);
  const auto keep = [&](const std::string& output) {
    printed = output;
    return absl::OkStatus();
  };
  status_ = RunJobs({{absl::StrReplaceAll(command, {{"'", ""}}), keep}}, 1);
  return printed;
}

std::string Study::Entrant(const std::string& player) const {
  if (!reported_.contains(player)) return player;
  return absl::StrCat("'", player, "=", FolderOf(player, "*"), "'");
}

Study::Samples Study::Compare(const std::string& arguments, int episodes, const char* key) {
  const absl::StatusOr<Json> json = ParseObject(
      JsonPart(Run(absl::StrCat("compare ", arguments, " --episodes ",
                                ByEffort(kSmokeEpisodes, episodes, episodes), " --json"))));
  status_.Update(json.status());
  Samples samples;
  if (!status_.ok()) return samples;
  const Json& entrant = (*json)["controllers"].back();
  for (const auto& [metric, each] : entrant[key].items()) {
    Sample& sample = samples[metric];
    sample.estimate = {NumberOf(each["mean"]), NumberOf(each["ci95"][0]), NumberOf(each["ci95"][1]),
                       each["count"]};
    for (const Json& run : entrant["runs"]) {
      sample.runs.push_back(NumberOf(run["metrics"][metric]["mean"]));
    }
  }
  return samples;
}

Study::Samples Study::Play(const std::string& task, const std::string& player, int episodes) {
  return Compare(absl::StrCat(task, " ", Entrant(player)), episodes, "metrics");
}

Study::Samples Study::Gain(const std::string& task, const std::string& base,
                           const std::string& runs, int episodes) {
  Samples gains =
      Compare(absl::StrCat(task, " ", base, " ", Entrant(runs)), episodes, "minus_first");
  for (auto& [metric, gain] : gains) gain.runs.clear();  // Those are not differences.
  return gains;
}

void Study::Plot(const std::string& name, const std::vector<std::string>& runs,
                 const std::vector<std::string>& curves) {
  std::string command = "plot";
  for (const std::string& each : runs) absl::StrAppend(&command, " ", Entrant(each));
  for (const std::string& curve : curves) absl::StrAppend(&command, " --curve ", curve);
  const std::string& figure = sections_.back().figures.emplace_back("figures/" + name + ".svg");
  Run(absl::StrCat(command, " --band range --force --out ", figure));
}

std::string Study::Record(const std::string& name, const std::string& task,
                          const std::string& player, int episodes) {
  std::string path = "recordings/" + name + ".db";
  // An earlier attempt's would be added to.
  for (std::error_code absent; const char* end : {"", "-wal", "-shm"})
    fs::remove(path + end, absent);
  Run(absl::StrCat("eval ", task, " --seat ",
                   reported_.contains(player) ? FolderOf(player, "1") : player, " --episodes ",
                   ByEffort(1, episodes, episodes), " --record ", path));
  return path;
}

void Study::Picture(const std::string& name, const std::string& task, const std::string& player) {
  const std::string recording = Record(name, task, player, 1);
  const std::string& figure = sections_.back().figures.emplace_back("figures/" + name + ".svg");
  Run(absl::StrCat("export ", recording, " --force --out ", figure));
}

void Study::AddFigure(const std::string& name, const absl::StatusOr<std::string>& svg) {
  const std::string& figure = sections_.back().figures.emplace_back("figures/" + name + ".svg");
  if (status_.ok()) status_ = svg.ok() ? WriteFile(figure, *svg) : svg.status();
}

}  // namespace shoal
