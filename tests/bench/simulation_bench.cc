// The bare simulation: the work of `shoal bench` on the worker pool, with no network. It draws the
// first team's actions, steps, resets, and writes the observations into a reply.
//
//   simulation_bench SCENARIO WORLDS THREADS SECONDS    prints the world steps a second
#include <chrono>
#include <iostream>

#include "envs/scenarios.h"
#include "server/worlds.h"

namespace shoal {
namespace {

double StepRate(const char* scenario, int count, double seconds, WorkerPool& workers) {
  Worlds worlds(
      {.simulation = MakeSimulation(scenario, "", {}).value(), .episode_stride = 1U * count}, count,
      /*seed=*/0, /*first_episode=*/0, workers);
  const std::vector<Seat> seats = worlds.spec().DivideSeats({}).value();
  std::vector<Worlds::Seating> seatings(seats.size());
  for (size_t i = 0; i < seats.size(); ++i) seatings[i].seat = seats[i];
  seatings[0].built_in = "random";
  worlds.Reseat(worlds.PlanSeats(seatings).value());
  std::vector<Start> starts(count);
  for (int world = 0; world < count; ++world) starts[world] = worlds.NextEpisode(world);
  worlds.Advance(/*step=*/false, starts, {});

  const int observation = worlds.spec().FieldIndex(kObservation).value();
  const Subscription seat{worlds.posts()[0].get(), {observation}, {observation}};
  v1::StepReply reply;
  const Delivery delivery{.seats = {&seat, 1}, .reply = &reply};
  const auto rate_over = [&](double duration_s) {
    const auto start = std::chrono::steady_clock::now();
    const uint64_t before = worlds.world_steps();
    std::chrono::duration<double> took{};
    for (; took.count() < duration_s; took = std::chrono::steady_clock::now() - start) {
      worlds.Advance(/*step=*/true, {}, {&delivery, 1});
    }
    return (worlds.world_steps() - before) / took.count();
  };
  rate_over(seconds / 10);
  return rate_over(seconds);
}

}  // namespace
}  // namespace shoal

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  std::atomic_flag done;
  shoal::WorkerPool workers(std::stoi(argv[3]));
  workers.Run(/*client=*/0, [&] {
    std::cout << shoal::StepRate(argv[1], std::stoi(argv[2]), std::stod(argv[4]), workers) << '\n';
    done.test_and_set();
    done.notify_one();
  });
  done.wait(false);
}
