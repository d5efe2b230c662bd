#include "clients/cli/cli.h"

#include <unistd.h>

#include <cstring>
#include <iostream>

#include "CLI/CLI.hpp"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/numbers.h"
#include "clients/cli/commands.h"
#include "clients/cli/viewing.h"
#include "clients/cpp/files.h"
#include "envs/core/process.h"
#include "proto/transport.h"

namespace shoal {
namespace {

constexpr int kMostWorlds = 1 << 27;
constexpr int kMostEpisodes = 10'000'000;

// Replaces this process by another program. `argv[0]` is overwritten.
absl::Status Become(std::string path, char** argv) {
  argv[0] = path.data();
  execv(path.c_str(), argv);
  return absl::InternalError("cannot start " + path + ": " + std::strerror(errno));
}

absl::Status BecomeTrainer(char** argv) {
  ABSL_ASSIGN_OR_RETURN(const auto trainer, TrainerProgram());
  return Become(trainer, argv);
}

// CLI11's own checks let NaN through.
CLI::Validator Seconds() {
  return {[](const std::string& text) {
            double value = 0;
            const bool fine = absl::SimpleAtod(text, &value) && value > 0 && value < 1e9;
            return fine ? std::string() : Quote(text) + " is not a positive number";
          },
          "POSITIVE"};
}

// A flag that may be repeated, with one value each time, so that it never swallows a positional.
void AddRepeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                 const char* form, const char* help) {
  command.add_option(name, values, help)->type_name(form)->allow_extra_args(false)->default_str("");
}

void AddJsonFlag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one JSON object and nothing else");
}

void AddServerFlags(CLI::App& command, CommonFlags& flags) {
  command.add_option("--server", flags.servers, "The servers to use")
      ->type_name("ADDR[,ADDR...]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->default_str("")
      ->envname("SHOAL_SERVER");
  // Through the environment, so that child processes have it too.
  command
      .add_option_function<std::string>(
          "--credentials",
          [](const std::string& folder) { setenv("SHOAL_CREDENTIALS", folder.c_str(), 1); },
          "The folder that a server with TLS made for you (SHOAL_CREDENTIALS)")
      ->type_name("DIR");
  AddJsonFlag(command, flags.json);
}

void AddSeedFlag(CLI::App& command, CommonFlags& flags) {
  command.add_option("--seed", flags.seed, "Chooses the episodes")
      ->check([](const std::string& text) {
        uint64_t seed = 0;
        return absl::SimpleAtoi(text, &seed)
                   ? std::string()
                   : Quote(text) + " is not a whole number from 0 to 2^64 - 1";
      });
}

void AddTransportFlag(CLI::App& command, CommonFlags& flags) {
  command.add_flag_callback(
      "--unary", [&flags] { flags.transport = Transport::kUnary; },
      "Step with unary calls instead of a stream");
}

CLI::Option* AddTaskFlags(CLI::App& command, CommonFlags& flags) {
  CLI::Option* scenario =
      command.add_option("scenario", flags.scenario, "As `shoal list` names it");
  command.add_option("--preset", flags.preset, "A named set of options");
  AddRepeated(command, "--set", flags.set, "KEY=VALUE", "Sets an option; see `shoal describe`");
  command.add_option("--config", flags.config, "A YAML file with preset, options and hp")
      ->type_name("FILE");
  AddServerFlags(command, flags);
  return scenario->required();
}

// For commands that step worlds of their own.
CLI::Option* AddRunFlags(CLI::App& command, CommonFlags& flags) {
  CLI::Option* scenario = AddTaskFlags(command, flags);
  AddSeedFlag(command, flags);
  AddTransportFlag(command, flags);
  command
      .add_option("--server-threads", flags.server_threads, "For a private server; 0 is one a core")
      ->check(CLI::Range(0, 1024));
  return scenario;
}

class CommandLine {
 public:
  explicit CommandLine(const Learning* learning) : learning_(learning) {
    if (learning != nullptr) load_policy_ = learning->load_policy;
    app_.option_defaults()->always_capture_default();
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", SHOAL_VERSION);
    app_.footer(
        "A CONTROLLER is a built-in's name, a rule file, a policy file, a run folder or "
        "pretrained:NAME.\n"
        "Without --server, a command that needs no running server starts a private one.");
    AddDemo();
    app_.add_subcommand("serve", "Start a server");
    app_.add_subcommand("token", "Issue or revoke a server's tokens");
    AddServerFlags(Add(app_, "health", "Check that the servers are serving",
                       [this] { return HealthCommand(common_); }),
                   common_);
    AddCatalog();
    AddEvaluation();
    AddTrain();
    AddReproduce();
    AddArena();
    AddAttach();
    AddBench();
    AddView();
    AddRecordings();
    AddPlot();
  }

  int Run(int argc, char** argv) {
    const std::string_view first = argc > 1 ? argv[1] : "";
    if (first == "serve") return Exit(Become(ProgramFolder() / "shoal-server", argv + 1));
    if (first == "token") return Exit(Become(ProgramFolder() / "shoal-server", argv));
    if (first == "train" && learning_ == nullptr) return Exit(BecomeTrainer(argv));
    if (!first.empty() && first[0] != '-') {
      std::vector<std::string> names;
      for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
      if (std::ranges::count(names, first) == 0)
        return Exit(UnknownName("shoal", "command", first, names));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : 2;
    }
    if (!chosen_) {
      std::cerr << app_.help();
      return 2;
    }
    const absl::Status status = chosen_();
    const bool needs_learners = absl::IsUnimplemented(status) && learning_ == nullptr;
    return Exit(needs_learners ? BecomeTrainer(argv) : status);
  }

 private:
  static int Exit(const absl::Status& status) {
    if (status.ok() && std::cout.flush()) return 0;
    std::cerr << "shoal: " << (status.ok() ? "cannot write the output" : status.message()) << '\n';
    return status.ok() ? 1 : ExitStatus(status);
  }

  CLI::App& Add(CLI::App& parent, const char* name, const char* help,
                std::function<absl::Status()> run) {
    return *parent.add_subcommand(name, help)->callback([this, run = std::move(run)] {
      chosen_ = run;
    });
  }

  void AddDemo() {
    CLI::App& demo = Add(app_, "demo", "Train on the search task for a minute",
                         [this] { return DemoCommand(demo_); });
    demo.add_option("--seconds", demo_.seconds, "How long to train")->check(Seconds());
    demo.add_option("--out", demo_.out, "The run folder; by default a new one in runs/");
    AddSeedFlag(demo, demo_.common);
    AddServerFlags(demo, demo_.common);
  }

  void AddCatalog() {
    AddServerFlags(Add(app_, "list", "List the scenarios", [this] { return ListCommand(common_); }),
                   common_);
    AddTaskFlags(Add(app_, "describe", "Show a scenario's options, fields, actions and metrics",
                     [this] { return DescribeCommand(common_); }),
                 common_);
  }

  void AddEvaluation() {
    CLI::App& eval = Add(app_, "eval", "Play episodes and report their metrics",
                         [this] { return EvalCommand(eval_, load_policy_); });
    CLI::App& compare = Add(app_, "compare", "Play several controllers on the same episodes",
                            [this] { return CompareCommand(eval_, load_policy_); });
    eval.add_option("--out", eval_.out, "Keep each episode's result, for `shoal compare`")
        ->type_name("FILE.json");
    eval.add_flag("--force", eval_.force, "Replace that file if it exists")->needs("--out");
    for (CLI::App* command : {&eval, &compare}) {
      AddRunFlags(*command, eval_.common);
      AddRepeated(*command, "--seat", eval_.seats, "SEAT=CONTROLLER", "Who drives a seat");
      command->add_option("--episodes", eval_.episodes, "How many to play")
          ->check(CLI::Range(1, kMostEpisodes))
          ->each([this](const std::string&) { eval_.episodes_given = true; });
      command->add_option("--worlds", eval_.worlds, "How many at once")
          ->check(CLI::Range(1, kMostWorlds));
      command->add_flag("--remote", eval_.remote, "Run built-in controllers in this client");
    }
    eval.add_option("--record", eval_.record, "Add the episodes to this SQLite file")
        ->type_name("FILE")
        ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; });
    eval.add_option("--record-every", eval_.record_every, "Record one episode in this many")
        ->check(CLI::Range(int64_t{1}, INT64_MAX))
        ->needs("--record");
    compare
        .add_option("controllers", eval_.entrants,
                    "Each a CONTROLLER, a result file, or NAME=GLOB for several runs")
        ->required()
        ->default_str("");
    compare.add_option("--as", eval_.as,
                       "The seat that they take in turn; by default the first team");
  }

  void AddTrain() {
    CLI::App& train =
        Add(app_, "train", "Train a controller", [this] { return learning_->train(train_); });
    train.add_option("algorithm", train_.algorithm, "One of those listed below")->required();
    AddRunFlags(train, train_.common)->required(false);
    train.add_option("--out", train_.out, "The run folder")->type_name("DIR");
    train.add_option("--seconds", train_.seconds, "Stop after this long")->check(Seconds());
    train.add_option("--steps", train_.steps, "Stop at this many steps")
        ->check(CLI::Range(int64_t{1}, INT64_MAX));
    AddRepeated(train, "--hp", train_.hp, "KEY=VALUE", "Sets a hyperparameter");
    train.add_option("--hp-set", train_.hp_set, "A named set of hyperparameters, such as `paper`");
    train.add_flag("--describe", train_.describe, "List the algorithm's hyperparameters");
    train.add_option("--seeds", train_.seeds, "A run for each, as 1-5 or 1,4")->excludes("--seed");
    train.add_flag("--resume", train_.resume, "Go on from the run's checkpoint");
    train.add_option("--threads", train_.threads, "For the learner; 0 lets it choose")
        ->check(CLI::Range(0, 1024));
    train.add_option("--arena", train_.arena, "Train in this shared arena");
    train.add_option("--as", train_.as, "The seat to train; by default the first team");
    train.add_flag("--take", train_.take, "Take that seat even if it is held");
    AddRepeated(train, "--seat", train_.seats, "SEAT=BUILTIN", "Who drives another seat");
    if (learning_ != nullptr) train.footer(learning_->algorithms_help);
  }

  void AddReproduce() {
    CLI::App& command =
        Add(app_, "reproduce", "Run a paper's experiments, and write its tables and figures",
            [this] { return ReproduceCommand(reproduce_); });
    command.add_option("paper", reproduce_.paper, "By its scenario's name")->required();
    command.add_option("--out", reproduce_.out, "By default runs/PAPER")->type_name("DIR");
    command.add_option(
        "--effort", reproduce_.effort,
        "short takes minutes, full has the paper's budgets, and smoke only tries it");
    command.add_option("--seeds", reproduce_.seeds, "Runs of each learner; by default 3 to 10")
        ->check(CLI::Range(1, 1000));
    command.add_option("--jobs", reproduce_.jobs, "Runs at once; by default one a core")
        ->check(CLI::Range(1, 1024));
    command.add_flag("--resume", reproduce_.resume, "Go on with what that folder holds");
    AddJsonFlag(command, reproduce_.json);
  }

  void AddArena() {
    CLI::App& arena = *app_.add_subcommand("arena", "Manage shared arenas")->require_subcommand(1);
    const auto add = [&](const char* name, const char* help, auto* run) -> CLI::App& {
      return Add(arena, name, help, [this, run] { return run(arena_); });
    };
    CLI::App& create = add("create", "Make an arena that clients can join", CreateArenaCommand);
    CLI::App& list = add("list", "List the arenas", ListArenasCommand);
    CLI::App& show = add("show", "Show an arena and its seats", ShowArenaCommand);
    CLI::App& seat = add("seat", "Put a built-in controller in a seat", SeatArenaCommand);
    CLI::App& remove = add("delete", "Delete an arena", DeleteArenaCommand);
    ArenaPlan& plan = arena_.plan;
    for (CLI::App* command : {&create, &show, &seat, &remove}) {
      command->add_option("name", plan.name, "The arena's name")->required();
    }
    for (CLI::App* command : {&list, &show, &seat, &remove})
      AddServerFlags(*command, arena_.common);
    seat.add_option("seat", arena_.seats, "SEAT=BUILTIN")->required()->expected(1)->default_str("");
    AddTaskFlags(create, arena_.common);
    AddSeedFlag(create, arena_.common);
    create.add_option("--worlds", plan.worlds, "How many worlds");
    create.add_option("--pace", plan.pace_hz, "Steps a second; 0 waits for every client")
        ->type_name("HZ");
    create
        .add_option("--turn-limit", plan.turn_limit_s,
                    "Seconds that a client may keep others waiting")
        ->check(Seconds());
    AddRepeated(create, "--seat", arena_.seats, "SEAT=BUILTIN",
                "Who drives a seat while no client does");
    AddRepeated(create, "--wait-for", plan.wait_for, "SEAT",
                "Do not step until this seat is joined");
  }

  void AddAttach() {
    CLI::App& attach = Add(app_, "attach", "Drive a seat of a shared arena",
                           [this] { return AttachCommand(attach_, load_policy_); });
    attach.add_option("arena", attach_.arena, "The arena's name")->required();
    attach.add_option("seat", attach_.seat, "A team, or part of one: red, red.0, red.1-3")
        ->required();
    attach.add_option("controller", attach_.controller, "A CONTROLLER")->required();
    attach.add_flag("--take", attach_.take, "Replace whoever holds the seat");
    attach.add_flag("--watch", attach_.watch, "Reload the controller's file whenever it is saved");
    attach
        .add_option("--episodes", attach_.episodes, "Leave once this many have finished; 0 stays")
        ->check(CLI::Range(0, 1'000'000));
    AddTransportFlag(attach, attach_.common);
    AddServerFlags(attach, attach_.common);
  }

  void AddBench() {
    CLI::App& bench = Add(app_, "bench", "Measure steps a second through gRPC",
                          [this] { return BenchCommand(bench_, load_policy_); });
    AddRunFlags(bench, bench_.common);
    bench.add_option("--worlds", bench_.worlds, "0 chooses by the size of an observation")
        ->check(CLI::Range(0, kMostWorlds));
    bench.add_option("--seconds", bench_.seconds, "How long to measure")->check(Seconds());
    bench.add_option("--controller", bench_.controller, "Who drives the first team");
  }

  CLI::App& AddViewing(const char* name, const char* help,
                       absl::Status (*run)(const ViewingFlags&)) {
    return Add(app_, name, help, [this, run] { return run(viewing_); });
  }

  void AddPortFlag(CLI::App& command) {
    command.add_option("--listen", viewing_.listen,
                       "HOST:PORT, to serve the page beyond loopback, unencrypted");
    command.add_option("--port", viewing_.port, "The page's port on loopback; 0 picks one")
        ->check(CLI::Range(0, 65535));
  }

  void AddOutFlags(CLI::App& command, const char* help) {
    command.add_option("--out", viewing_.out, help)->type_name("FILE")->required();
    command.add_flag("--force", viewing_.force, "Replace that file if it exists");
  }

  void AddView() {
    CLI::App& view = AddViewing("view", "Watch and play arenas in a browser", ViewCommand);
    CLI::Option* scenario = AddTaskFlags(view, viewing_.common)->required(false);
    scenario->description("Make a paced arena of this scenario, until Ctrl-C");
    AddSeedFlag(view, viewing_.common);
    AddRepeated(view, "--seat", viewing_.seats, "SEAT=BUILTIN", "Who drives a seat of that arena");
    view.add_option("--pace", viewing_.pace_hz, "Its steps a second")->type_name("HZ");
    for (const char* flag : {"--preset", "--set", "--config", "--seed", "--seat", "--pace"}) {
      view.get_option(flag)->needs(scenario);
    }
    view.add_option("--run", viewing_.run, "Show this run's learning curves too")->type_name("DIR");
    AddPortFlag(view);
    Add(app_, "draw", "Draw the serialised Frame on standard input as SVG", DrawCommand).group("");
  }

  void AddRecordings() {
    CLI::App& get = AddViewing("get", "Read a live or recorded world's data by path", GetCommand);
    CLI::App& replay =
        AddViewing("replay", "Play a recording in a browser, or verify it", ReplayCommand);
    CLI::App& save = AddViewing("export", "Write a recording as CSV or SVG", ExportCommand);
    for (CLI::App* command : {&get, &replay, &save}) {
      command
          ->add_option("source", viewing_.source,
                       command == &get ? "A recording, or an arena's name" : "A recording")
          ->required();
      command->add_option("--episode", viewing_.episode, "An id in the recording, from 1");
    }
    for (CLI::App* command : {&get, &save}) {
      command->add_option("--step", viewing_.step, "A step of that episode; by default its last");
    }
    get.add_option("path", viewing_.path, "As simulation/metrics or observation/red/0");
    get.add_option("--world", viewing_.world, "A world of the live arena; by default 0");
    AddServerFlags(get, viewing_.common);

    replay.add_flag("--verify", viewing_.verify, "Step the recorded actions again, and compare");
    AddPortFlag(replay);
    AddServerFlags(replay, viewing_.common);

    AddOutFlags(save, "A .csv for a table, or an .svg for a picture");
    save.add_flag("--steps", viewing_.steps,
                  "A line for each agent and step, not for each episode");
    save.add_option("--fields", viewing_.fields, "The fields in those lines")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs("--steps");
    save.add_flag("--animate", viewing_.animate, "Show the whole episode")->excludes("--step");
    save.add_option("--frames", viewing_.frames, "The most frames of the animation")
        ->check(CLI::Range(2, 10'000))
        ->needs("--animate");
  }

  void AddPlot() {
    CLI::App& plot =
        AddViewing("plot", "Draw learning curves, with bands across seeds", PlotCommand);
    plot.add_option("runs", viewing_.runs, "Each a run folder, a folder of runs, or NAME=GLOB")
        ->required()
        ->default_str("");
    AddOutFlags(plot, "An .svg file");
    AddRepeated(plot, "--curve", viewing_.curves, "NAME",
                "As training/success; by default success, wins and returns");
    plot.add_option("--x", viewing_.x, "The horizontal axis")
        ->check(CLI::IsMember({"steps", "seconds"}));
    plot.add_option("--band", viewing_.band, "The mean's 95% interval, or the runs' range")
        ->check(CLI::IsMember({"interval", "range"}));
  }

  const Learning* learning_;
  PolicyLoader load_policy_;
  CLI::App app_{"Shoal: a network gym for fleets of marine and aerial robots.", "shoal"};
  std::function<absl::Status()> chosen_;
  CommonFlags common_;
  DemoFlags demo_;
  EvalFlags eval_;
  TrainFlags train_;
  ReproduceFlags reproduce_;
  ArenaFlags arena_;
  AttachFlags attach_;
  BenchFlags bench_;
  ViewingFlags viewing_;
};

}  // namespace

int RunCommandLine(int argc, char** argv, const Learning* learning) {
  KeepFreedMemory();
  // gRPC's own log would repeat what the statuses say.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  return CommandLine(learning).Run(argc, argv);
}

}  // namespace shoal
