// shoal reproduce.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "clients/cpp/interrupt.h"
#include "clients/papers/study.h"
#include "envs/core/files.h"
#include "envs/core/process.h"

namespace shoal {
namespace {

namespace fs = std::filesystem;

struct Paper {
  const char* name;
  void (*reproduce)(Study&);
};
constexpr Paper kPapers[] = {{"search", ReproduceSearch},
                             {"swarm", ReproduceSwarm},
                             {"islands", ReproduceIslands},
                             {"intent", ReproduceIntent},
                             {"formation", ReproduceFormation}};
constexpr const char* kEfforts[] = {"smoke", "short", "full"};  // In the order of Effort.
constexpr const char* kPlanFile = "study.json";

// The folder is this study's, or is made so. Mixing two would give a table of unlike runs.
absl::Status Claim(const fs::path& folder, const Json& plan, bool resume) {
  std::error_code error;
  if (!fs::exists(folder, error) || fs::is_empty(folder, error)) {
    if (resume) return absl::NotFoundError(folder.string() + " holds no study to resume");
    if (fs::create_directories(folder, error); error) {
      return Invalid("cannot make %s: %s", folder.string(), error.message());
    }
    return WriteFile(folder / kPlanFile, plan.dump(2) + "\n");
  }
  const Json stored = Json::parse(ReadFile(folder / kPlanFile).value_or(""), nullptr, false);
  if (stored == plan && resume) return absl::OkStatus();
  const std::string why = stored == plan       ? "holds this study; add --resume to go on with it"
                          : stored.is_object() ? "holds another study, " + stored.dump()
                                               : "is not empty; choose another --out";
  return absl::AlreadyExistsError(absl::StrCat(folder.string(), " ", why));
}

}  // namespace

absl::Status ReproduceCommand(const ReproduceFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const int index, IndexByName(kPapers, flags.paper, "shoal", "paper"));
  ABSL_ASSIGN_OR_RETURN(const int effort,
                        IndexByName(kEfforts, flags.effort, "reproduce", "effort"));
  const Paper& paper = kPapers[index];
  const fs::path folder = flags.out.empty() ? fs::path("runs") / paper.name : fs::path(flags.out);
  const Json plan = {{"format", "shoal-study"},
                     {"version", 1},
                     {"paper", paper.name},
                     {"effort", kEfforts[effort]},
                     {"seeds", flags.seeds ? Json(*flags.seeds) : Json()}};
  ABSL_RETURN_IF_ERROR(Claim(folder, plan, flags.resume));
  std::error_code error;
  if (fs::current_path(folder, error); error) {
    return Invalid("cannot enter %s: %s", folder.string(), error.message());
  }
  const int lock = open(kPlanFile, O_RDONLY | O_CLOEXEC);
  const absl::Cleanup unlock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError("another command is at work in " + folder.string());
  }
  for (const char* inner : {"figures", "recordings"}) fs::create_directory(inner, error);

  CatchInterrupts();
  Study study(static_cast<Effort>(effort), flags.seeds, flags.jobs.value_or(UsableCores()));
  paper.reproduce(study);
  if (!study.status().ok()) {
    return {study.status().code(),
            absl::StrCat(study.status().message(), "; what was done is in ", folder.string(),
                         ", and --resume goes on from there")};
  }
  const Report report{
      paper.name,
      absl::StrCat("Made by Shoal " SHOAL_VERSION " with `shoal reproduce ", paper.name,
                   " --effort ", kEfforts[effort],
                   flags.seeds ? absl::StrCat(" --seeds ", *flags.seeds) : "",
                   "`, which ran the commands below in this folder. No training saw the seeds that "
                   "are scored. "
                   "Brackets hold the mean's 95% interval. With one run or controller it is across "
                   "episodes. With several "
                   "runs it is across them, on the same episodes, and so leaves out those "
                   "episodes' luck. A curve's band spans its runs.",
                   study.ByEffort(" **A smoke test's figures mean nothing.**", "", "")),
      study.sections()};
  ABSL_RETURN_IF_ERROR(WriteFile("report.md", report.Markdown()));
  ABSL_RETURN_IF_ERROR(WriteFile("results.csv", report.Csv()));
  report.Print(flags.json);
  std::cerr << "The tables, figures and commands are in " << (folder / "report.md").string()
            << '\n';
  return absl::OkStatus();
}

}  // namespace shoal
