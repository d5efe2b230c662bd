// Each command, given its parsed flags.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/flags.h"
#include "clients/cpp/controller_files.h"

namespace shoal {

absl::Status ListCommand(const CommonFlags& flags);
absl::Status HealthCommand(const CommonFlags& flags);
absl::Status DescribeCommand(const CommonFlags& flags);

struct EvalFlags {
  CommonFlags common;
  std::vector<std::string> seats;  // SEAT=CONTROLLER, or CONTROLLER for the first team.
  std::string out;                 // For eval: a result file to write.
  bool force = false;
  bool episodes_given = false;
  int episodes = 1000;
  int worlds = 256;
  bool remote = false;
  // For eval:
  std::string record;
  int64_t record_every = 1;
  // For compare:
  std::string as;
  std::vector<std::string> entrants;
};
absl::Status EvalCommand(const EvalFlags& flags, const PolicyLoader& load_policy);
absl::Status CompareCommand(const EvalFlags& given, const PolicyLoader& load_policy);

struct BenchFlags {
  CommonFlags common;
  int worlds = 0;  // 0 to choose by the size of an observation.
  double seconds = 5;
  std::string controller = "random";
};
absl::Status BenchCommand(const BenchFlags& flags, const PolicyLoader& load_policy);

struct ArenaFlags {
  CommonFlags common;
  ArenaPlan plan;
  std::vector<std::string> seats;  // SEAT=BUILTIN
};
absl::Status CreateArenaCommand(const ArenaFlags& flags);
absl::Status ListArenasCommand(const ArenaFlags& flags);
absl::Status ShowArenaCommand(const ArenaFlags& flags);
absl::Status SeatArenaCommand(const ArenaFlags& flags);
absl::Status DeleteArenaCommand(const ArenaFlags& flags);

struct AttachFlags {
  CommonFlags common;
  std::string arena;
  std::string seat;
  std::string controller;
  bool take = false;
  bool watch = false;
  int episodes = 0;  // 0 for no end.
};
absl::Status AttachCommand(const AttachFlags& flags, const PolicyLoader& load_policy);

struct DemoFlags {
  CommonFlags common;
  double seconds = 60;
  std::string out;
};
absl::Status DemoCommand(const DemoFlags& flags);

struct ReproduceFlags {
  std::string paper;
  std::string out;
  std::string effort = "short";
  std::optional<int> seeds;
  std::optional<int> jobs;
  bool resume = false;
  bool json = false;
};
absl::Status ReproduceCommand(const ReproduceFlags& flags);

// How the user starts Shoal, for the commands that we suggest: "shoal" or "./shoal".
std::string CommandName();

}  // namespace shoal
