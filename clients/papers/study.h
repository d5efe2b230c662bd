// One paper's experiments, done by ordinary `shoal` commands in the current folder.
//
// After a failure every call does nothing and gives empty figures, so a paper's code reads from top
// to bottom, and its caller looks at status().
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/papers/jobs.h"
#include "clients/papers/report.h"

namespace shoal {

enum class Effort { kSmoke, kShort, kFull };

// Runs that differ only in their seeds. They lie in runs/NAME.
struct Runs {
  std::string name;
  std::string flags;  // Of `shoal train`. "{seed}" stands for each one's seed.
  int seeds;          // Unless the user gives a number.
};

class Study {
 public:
  // By the name of a metric, or of a figure that `shoal train` reports.
  using Samples = std::map<std::string, Sample>;

  Study(Effort effort, std::optional<int> seeds, int jobs)
      : effort_(effort), seeds_(seeds), jobs_(jobs) {}

  int ByEffort(int smoke, int brief, int full) const {
    return std::array{smoke, brief, full}[static_cast<int>(effort_)];
  }
  std::string ByEffort(const std::string& smoke, const std::string& brief,
                       const std::string& full) const {
    return std::array{smoke, brief, full}[static_cast<int>(effort_)];
  }

  // What follows belongs to this section of the report.
  void Begin(std::string title, std::string text);
  void AddRow(std::vector<Cell> row);

  // Does what is left of them. List the slowest first.
  void Train(const std::vector<Runs>& all);
  // What their training reported.
  Samples Reported(const std::string& runs) const;
  // The step at which each run's training return first made 90% of its rise. Empty for a
  // controller.
  Sample Converged(const std::string& runs);
  // Plays runs, or else a controller, in `task`: a scenario and its flags.
  Samples Play(const std::string& task, const std::string& player, int episodes);
  // The same, but for each metric's difference from the controller `base`, on the same episodes.
  Samples Gain(const std::string& task, const std::string& base, const std::string& runs,
               int episodes);

  // These write figures/NAME.svg. Of several runs, Record and Picture take the first seed's.
  void Plot(const std::string& name, const std::vector<std::string>& runs,
            const std::vector<std::string>& curves);
  void Picture(const std::string& name, const std::string& task, const std::string& player);
  void AddFigure(const std::string& name, const absl::StatusOr<std::string>& svg);
  // Returns the path of the recording.
  std::string Record(const std::string& name, const std::string& task, const std::string& player,
                     int episodes);

  const absl::Status& status() const { return status_; }
  const std::vector<Section>& sections() const { return sections_; }

 private:
  // Lists the command in the report, and returns its output.
  std::string Run(const std::string& command);
  std::string Entrant(const std::string& player) const;
  Samples Compare(const std::string& arguments, int episodes, const char* key);
  absl::Status Keep(const std::string& runs, const std::string& result);

  Effort effort_;
  std::optional<int> seeds_;
  int jobs_;
  absl::Status status_;
  std::vector<Section> sections_;
  // By the runs' name, what each reported.
  std::map<std::string, std::vector<std::map<std::string, double>>> reported_;
};

// Each is in the file of its scenario's name.
void ReproduceSearch(Study& study);
void ReproduceSwarm(Study& study);
void ReproduceIslands(Study& study);
void ReproduceIntent(Study& study);
void ReproduceFormation(Study& study);

}  // namespace shoal
