// Snapshots through the C++ client, of worlds that built-in controllers have played for a while.
//
//   snapshot_bench SCENARIO WORLDS    prints a snapshot's bytes, and the seconds to take and to
//   restore all
#include <chrono>
#include <iostream>

#include "clients/cpp/pool.h"
#include "proto/transport.h"

namespace shoal {
namespace {

absl::Status Time(const char* scenario, int worlds) {
  constexpr int kStepsFirst = 20;
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  ABSL_ASSIGN_OR_RETURN(const auto client, Client::StartPrivate(0, /*tcp=*/true));
  ABSL_ASSIGN_OR_RETURN(const auto pool,
                        Pool::Open(*client, {.task = {scenario}, .worlds = worlds}));
  for (int step = 0; step <= kStepsFirst; ++step) {
    for (int part = 0; part < pool->parts(); ++part) {
      ABSL_RETURN_IF_ERROR(pool->Receive(part).status());
      if (step < kStepsFirst) ABSL_RETURN_IF_ERROR(pool->Send(part));
    }
  }
  const Clock::time_point start = Clock::now();
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> snapshots, pool->Snapshot());
  const Clock::time_point taken = Clock::now();
  ABSL_RETURN_IF_ERROR(pool->Restore(snapshots));
  const Seconds restoring = Clock::now() - taken;
  size_t bytes = 0;
  for (const std::string& snapshot : snapshots) bytes += snapshot.size();
  std::cout << bytes / worlds << ' ' << Seconds(taken - start).count() << ' ' << restoring.count()
            << '\n';
  return absl::OkStatus();
}

}  // namespace
}  // namespace shoal

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  shoal::KeepFreedMemory();
  const absl::Status status = shoal::Time(argv[1], std::stoi(argv[2]));
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
