// Files, and where Shoal's own lie.
#pragma once

#include <filesystem>

#include "envs/core/files.h"

namespace shoal {

// The folder of the running program, where its sibling programs lie.
std::filesystem::path ProgramFolder();

// The sibling that links LibTorch, which an installation may leave out.
absl::StatusOr<std::filesystem::path> TrainerProgram();

}  // namespace shoal
