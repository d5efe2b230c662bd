#include "clients/cpp/files.h"

namespace shoal {

std::filesystem::path ProgramFolder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

absl::StatusOr<std::filesystem::path> TrainerProgram() {
  std::filesystem::path path = ProgramFolder() / "shoal-train";
  if (std::filesystem::exists(path)) return path;
  return absl::FailedPreconditionError(
      "training and neural policies need shoal-train, which is not installed here; the trainer's "
      "image and the conda package have it");
}

}  // namespace shoal
