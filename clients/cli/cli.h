// The command line. `shoal` runs it without `Learning`, and hands any command that needs LibTorch
// to `shoal-train`, which runs it with.
#pragma once

#include <filesystem>
#include <functional>

#include "clients/cli/flags.h"
#include "clients/cpp/evaluation.h"

namespace shoal {

struct Learning {
  std::string algorithms_help;  // Ends `shoal train --help`.
  std::function<absl::Status(const TrainFlags&)> train;
  // Loads a .safetensors policy. Sets `make` and `trained_on`.
  std::function<absl::StatusOr<ControllerSource>(const std::filesystem::path&)> load_policy;
};

// Returns the exit status (envs/core/process.h).
int RunCommandLine(int argc, char** argv, const Learning* learning);

}  // namespace shoal
