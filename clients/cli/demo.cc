// shoal demo: a server, a trainer in a second process, and the result beside two baselines.
#include <iostream>

#include "absl/strings/str_cat.h"
#include "clients/cli/commands.h"
#include "clients/cpp/files.h"
#include "clients/cpp/interrupt.h"
#include "clients/cpp/subprocess.h"
#include "clients/viewer/sites.h"
#include "envs/core/process.h"

namespace shoal {
namespace {

std::string FreshFolder() {
  std::string folder = "runs/demo";
  for (int i = 2; std::filesystem::exists(folder); ++i) folder = absl::StrCat("runs/demo-", i);
  return folder;
}

// The child has already said what went wrong, if anything did.
absl::Status RunTrainer(const std::string& trainer, std::vector<std::string> arguments,
                        SubprocessOptions::Output output) {
  const std::string command = arguments[0];
  arguments.insert(arguments.begin(), trainer);
  ABSL_ASSIGN_OR_RETURN(const auto child, Subprocess::Start(arguments, {.output = output}));
  const int status = child->Wait();
  if (Interrupted()) return absl::CancelledError("interrupted");
  if (status == 0) return absl::OkStatus();
  return {status == 2 ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kInternal,
          absl::StrCat("the demo stopped at `", command, "`")};
}

}  // namespace

std::string CommandName() {
  const std::string launcher = Environment("SHOAL_COMMAND");
  return launcher.empty() ? "shoal" : launcher;
}

absl::Status DemoCommand(const DemoFlags& flags) {
  using Output = SubprocessOptions::Output;
  ABSL_ASSIGN_OR_RETURN(const auto trainer, TrainerProgram());
  ABSL_ASSIGN_OR_RETURN(const auto client, ConnectOrStart(flags.common));
  CatchInterrupts();  // Ctrl-C reaches the trainer too, which needs the server while it saves.
  const std::string server = client->addresses()[0];
  const std::string out = flags.out.empty() ? FreshFolder() : flags.out;
  const std::string seed = absl::StrCat(flags.common.seed.value_or(1));
  ABSL_ASSIGN_OR_RETURN(const auto page, WebServer::Start(LiveSite(*client, out), "127.0.0.1:0"));
  std::cerr << "Three AUVs must find a target with sonar in a 600 m square.\nThe server is at "
            << server << ". A second process now trains QMIX against it for " << flags.seconds
            << " s.\nWatch it learn at " << page->link() << "\n\n";
  ABSL_RETURN_IF_ERROR(RunTrainer(trainer,
                                  {"train", "qmix", "search", "--server", server, "--out", out,
                                   "--seed", seed, "--seconds", absl::StrCat(flags.seconds)},
                                  Output::kStandardError));

  std::cerr << "\nOn episodes that training never saw:\n\n";
  std::vector<std::string> compare = {"compare",   "search",     "--server",
                                      server,      "--episodes", "3000",
                                      "lawnmower", "random",     "trained=" + out};
  if (flags.common.json) compare.emplace_back("--json");
  ABSL_RETURN_IF_ERROR(RunTrainer(trainer, compare, Output::kInherit));

  const std::string shoal = CommandName();
  (flags.common.json ? std::cerr : std::cout)
      << "\nTry next:\n  " << shoal << " eval search --seat auvs=" << out << " --preset unknown\n  "
      << shoal << " train qmix search --out " << out << " --resume --seconds 180\n  " << shoal
      << " compare search lawnmower greedy pretrained:qmix\n  " << shoal << " view islands\n  "
      << shoal << " bench search\n  " << shoal << " list\n";
  return absl::OkStatus();
}

}  // namespace shoal
