#include "clients/papers/jobs.h"

#include <chrono>
#include <csignal>
#include <future>
#include <list>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "clients/cpp/files.h"
#include "clients/cpp/interrupt.h"
#include "clients/cpp/subprocess.h"

namespace shoal {
namespace {

struct Running {
  const Job* job;
  std::unique_ptr<Subprocess> process;
  std::future<std::string> output;
};

absl::StatusOr<Running> Start(const Job& job) {
  std::vector<std::string> arguments = absl::StrSplit(job.command, ' ', absl::SkipEmpty());
  arguments.insert(arguments.begin(), ProgramFolder() / "shoal");
  // Each has a private server, which a recording needs.
  ABSL_ASSIGN_OR_RETURN(auto process,
                        Subprocess::Start(arguments, {.environment = {{"SHOAL_SERVER", ""}},
                                                      .output = SubprocessOptions::Output::kPipe,
                                                      .pipe_errors = true,
                                                      .tethered = true}));
  auto output = std::async(std::launch::async, [child = process.get()] {
    std::string text;
    while (const auto line = child->ReadLine()) absl::StrAppend(&text, *line, "\n");
    return text;
  });
  return Running{&job, std::move(process), std::move(output)};
}

absl::Status Finish(Running& running) {
  const std::string output = running.output.get();
  const int status = running.process->Wait();
  if (status == 0) return running.job->done(output);
  const std::vector<std::string_view> lines = absl::StrSplit(output, '\n', absl::SkipEmpty());
  return absl::InternalError(absl::StrCat("`shoal ", running.job->command, "` ended with status ",
                                          status, ": ", lines.empty() ? "" : lines.back()));
}

}  // namespace

absl::Status RunJobs(const std::vector<Job>& jobs, int at_once) {
  absl::Status status;
  std::list<Running> running;
  for (auto next = jobs.begin(); status.ok() && (next != jobs.end() || !running.empty());) {
    if (Interrupted()) {
      status = absl::CancelledError("interrupted");
    } else if (next != jobs.end() && std::ssize(running) < at_once) {
      absl::StatusOr<Running> started = Start(*next++);
      status = started.status();
      if (started.ok()) running.push_back(*std::move(started));
    } else if (running.front().output.wait_for(std::chrono::milliseconds(10)) ==
               std::future_status::ready) {
      status = Finish(running.front());
      running.pop_front();
    } else {
      running.splice(running.end(), running, running.begin());
    }
  }
  for (const Running& each : running) each.process->Signal(SIGTERM);
  return status;
}

}  // namespace shoal
