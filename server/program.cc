#include "server/program.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "CLI/CLI.hpp"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/strip.h"
#include "envs/core/keys.h"
#include "envs/core/process.h"
#include "proto/transport.h"
#include "server/metrics.h"
#include "server/protection.h"

namespace shoal {
namespace {

constexpr int kReportMs = 1000;
// How long clients that were between calls get to hear why the server is stopping.
constexpr int kFarewellMs = 1000;

// The machine's, or less under a container's limit or `ulimit`.
int64_t UsableMemoryBytes() {
  uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<int64_t>(bytes);
}

struct Flags {
  std::string listen{kDefaultAddress};
  std::string metrics;
  ProtectionOptions protection;
  GymOptions gym{.threads = UsableCores()};
  int64_t max_memory_mib = UsableMemoryBytes() / 2 >> 20;
  std::string record;
  int64_t record_every = 1;
  bool child = false;
};

absl::Status CheckAddress(std::string_view flag, std::string& address) {
  // gRPC would start if it could bind either of the name's two addresses.
  if (address.starts_with("localhost:")) address.replace(0, address.find(':'), "127.0.0.1");
  if (address.starts_with("unix:") || PortOf(address)) return absl::OkStatus();
  return Invalid("%s is %s; expected HOST:PORT", flag, Quote(address));
}

void ReportSaved(const Flags& flags) {
  std::cout << "saved " << flags.gym.recorder->saved() << " episodes to " << flags.record << '\n'
            << std::flush;
}

// Returns on SIGINT or SIGTERM, for a child when its parent's pipe closes, and soon after the
// recorder fails.
void WaitForEnd(const sigset_t& signals, const Flags& flags, Gym& gym, Protection& protection) {
  pollfd sources[] = {{signalfd(-1, &signals, SFD_CLOEXEC), POLLIN}, {STDIN_FILENO, POLLIN}};
  const auto ended = [&](int wait_ms) { return poll(sources, flags.child ? 2 : 1, wait_ms) > 0; };
  const Recorder* recorder = flags.gym.recorder;
  for (int64_t reported = 0; !ended(kReportMs);) {
    protection.ReadUsers(gym.telemetry());
    if (recorder == nullptr || flags.child) continue;
    if (const absl::Status status = recorder->status(); !status.ok()) {
      gym.Close(status);
      ended(kFarewellMs);
      return;
    }
    if (recorder->saved() == reported) continue;
    reported = recorder->saved();
    ReportSaved(flags);
  }
}

absl::Status Listen(Flags flags, const sigset_t& signals) {
  flags.gym.limits.memory_bytes = flags.max_memory_mib << 20;
  ABSL_ASSIGN_OR_RETURN(
      const auto protection,
      Protection::Make(flags.protection, {flags.listen, flags.metrics}, flags.gym.limits));
  const bool own_key = flags.gym.operator_key.empty();
  if (own_key) flags.gym.operator_key = protection->operator_key();
  Gym gym(flags.gym);
  gym.telemetry().logs = !flags.child;
  ListenOptions listen = protection->ForGym(flags.listen);
  // They take turns at the sockets, and each change of turn wakes one, so fewer are quicker.
  listen.threads = std::max(1, flags.gym.threads / 2);
  listen.buffer_bytes = std::max(flags.gym.limits.memory_bytes / 2, int64_t{2} * kMaxMessageBytes);
  ABSL_ASSIGN_OR_RETURN(auto listener, Listener::Start(gym, listen));
  std::unique_ptr<MetricsServer> metrics;
  if (!flags.metrics.empty()) {
    ABSL_ASSIGN_OR_RETURN(metrics,
                          MetricsServer::Start(gym, protection->ForMetrics(flags.metrics)));
  }
  // Whoever starts a server is its operator. Their commands on this machine find the key here.
  const std::string key_name = OperatorKeyName(gym.instance(), listener->address());
  if (const auto stored = own_key && !protection->encrypts()
                              ? StoreKey(key_name, flags.gym.operator_key)
                              : absl::OkStatus();
      !stored.ok()) {
    std::cerr << "shoal: " << stored.message() << "; set SHOAL_OPERATOR_KEY to have an operator\n";
  }
  std::cout << "listening on " << listener->address() << '\n';
  if (metrics != nullptr) std::cout << "metrics at " << metrics->url() << '\n';
  std::cout << protection->Instructions() << std::flush;

  WaitForEnd(signals, flags, gym, *protection);
  gym.telemetry().Log("stopping");
  listener.reset();
  std::error_code already_gone;
  std::filesystem::remove(KeyPath(key_name), already_gone);
  return absl::OkStatus();
}

absl::Status Serve(Flags flags) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, nullptr);  // Before any thread starts.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.

  ABSL_RETURN_IF_ERROR(CheckAddress("--listen", flags.listen));
  if (!flags.metrics.empty()) ABSL_RETURN_IF_ERROR(CheckAddress("--metrics", flags.metrics));
  if (flags.record.empty()) return Listen(flags, signals);
  ABSL_ASSIGN_OR_RETURN(const auto recorder, Recorder::Open(flags.record, flags.record_every));
  flags.gym.recorder = recorder.get();
  ABSL_RETURN_IF_ERROR(Listen(flags, signals));
  ABSL_RETURN_IF_ERROR(recorder->Finish());
  ReportSaved(flags);
  return absl::OkStatus();
}

// A child's socket lies in a folder that its parent made for it.
void RemoveSocketFolder(std::string_view address) {
  if (!absl::ConsumePrefix(&address, "unix:")) return;
  std::error_code already_gone;
  std::filesystem::remove(address, already_gone);
  std::filesystem::remove(std::filesystem::path(address).parent_path(), already_gone);
}

CLI::Option* AddSecretsFlag(CLI::App& app, std::string& folder, const char* help) {
  return app.add_option("--secrets", folder, help)->type_name("DIR")->envname("SHOAL_SECRETS");
}

void AddProtectionFlags(CLI::App& app, ProtectionOptions& options) {
  AddSecretsFlag(app, options.secrets, "Require TLS and a token, kept in this folder");
  app.add_option("--tls-name", options.names, "A further name or address that clients will use")
      ->delimiter(',')
      ->default_str("")
      ->envname("SHOAL_TLS_NAMES");
  CLI::Option* certificate =
      app.add_option("--tls-cert", options.certificate_file, "Your own certificate, as PEM");
  app.add_option("--tls-key", options.key_file, "Its private key")->needs(certificate);
  certificate->needs("--tls-key");
  app.add_flag("--insecure", options.insecure, "No TLS and no token, on any address")
      ->excludes(certificate);
}

// shoal token.
int ManageTokens(int argc, char** argv) {
  CLI::App app("Issues the tokens of a server that uses TLS. It may be running.", "shoal token");
  app.require_subcommand(1);
  std::string folder;
  std::string name;
  UserLimits limits;
  CLI::App* init = app.add_subcommand("init", "Make the secrets without starting a server");
  CLI::App* add = app.add_subcommand("add", "Give a user a token, and a share of the limits");
  CLI::App* list = app.add_subcommand("list", "List the users");
  CLI::App* revoke = app.add_subcommand("revoke", "Take a user's token away");
  for (CLI::App* command : {init, add, list, revoke})
    AddSecretsFlag(*command, folder, "The server's folder");
  for (CLI::App* command : {add, revoke}) command->add_option("name", name, "The user")->required();
  add->add_option("--max-memory-mib", limits.memory_mib, "By default a quarter of the server's")
      ->check(CLI::Range(1, 1 << 30));
  add->add_option("--max-arenas", limits.arenas, "Likewise")->check(CLI::Range(1, 1 << 20));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const Secrets secrets, Secrets::Open(folder));
    if (*revoke) return secrets.RemoveUser(name);
    absl::Status problem;
    if (*list) {
      for (const User& user : secrets.Users(problem)) std::cout << user.name << '\n';
      return problem;
    }
    ABSL_ASSIGN_OR_RETURN(const auto made,
                          *add ? secrets.AddUser(name, limits) : secrets.operator_folder());
    std::cout << "Copy " << made.string() << " to the client, and pass it as --credentials.\n";
    return absl::OkStatus();
  }();
  if (!status.ok()) std::cerr << "shoal: " << status.message() << '\n';
  return ExitStatus(status);
}

}  // namespace

int RunServer(int argc, char** argv, const std::vector<ScenarioType>& extra) {
  if (argc > 1 && std::string_view(argv[1]) == "token") return ManageTokens(argc - 1, argv + 1);
  KeepFreedMemory();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);

  Flags flags;
  flags.gym.scenarios.insert(flags.gym.scenarios.end(), extra.begin(), extra.end());
  CLI::App app("Serves Shoal's scenarios over gRPC.", "shoal serve");
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", flags.listen, "HOST:PORT or unix:PATH; port 0 picks one");
  app.add_option("--threads", flags.gym.threads, "Threads that simulate")
      ->check(CLI::Range(1, 1024));
  app.add_option("--max-memory-mib", flags.max_memory_mib, "What all arenas together may take")
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 30));
  app.add_option("--max-arenas", flags.gym.limits.arenas, "How many arenas there may be")
      ->check(CLI::Range(1, 1 << 20));
  app.add_option("--record", flags.record, "Add the episodes to this SQLite file")
      ->type_name("FILE")
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
  app.add_option("--record-every", flags.record_every, "Record one episode in this many")
      ->check(CLI::Range(int64_t{1}, INT64_MAX))
      ->needs("--record");
  app.add_option("--metrics", flags.metrics, "Serve Prometheus's /metrics at HOST:PORT");
  AddProtectionFlags(app, flags.protection);
  app.add_flag("--child", flags.child, "End when standard input closes")->group("");
  app.footer(
      "SHOAL_TOKEN, if set, is required of every client.\n"
      "SHOAL_OPERATOR_KEY, if set, is the key that opens every arena.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.child) flags.protection = {};  // The environment's settings are for a real server.
  flags.protection.token = Environment("SHOAL_TOKEN");
  flags.gym.operator_key = Environment("SHOAL_OPERATOR_KEY");

  const absl::Status status = Serve(flags);
  if (flags.child) RemoveSocketFolder(flags.listen);
  if (status.ok()) return 0;
  // A child leaves it to its parent to tell the user.
  (flags.child ? std::cout : std::cerr << "shoal: ") << status.message() << '\n';
  return ExitStatus(status);
}

}  // namespace shoal
