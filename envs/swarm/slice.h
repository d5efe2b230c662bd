// The swarm's worlds. Motion and sensing run on blocks of worlds (block.h); routes, messages and
// scores are kept world by world.
#pragma once

#include <optional>
#include <vector>

#include "envs/core/scenario.h"
#include "envs/swarm/block.h"
#include "envs/swarm/route.h"

namespace shoal::swarm {

inline constexpr float kRiseM = 10;
inline constexpr float kStartScatterM = 1;

enum FieldIndex { kObservationField, kStateField };

// What all worlds of a scenario share.
struct Rules {
  Config config;
  std::optional<Route> route;  // If absent, each episode draws one.
  // For a fixed route, whose obstacles are fixed too: the draws that follow the route's.
  std::optional<Rng> obstacle_rng;
  std::vector<Point> stations;  // Where followers start, from a leader that heads east.
  size_t observation_width = 0;
  size_t state_width = 0;

  double tick_m() const { return config.leader_speed_mps * kTickS; }
  // How long the leader takes over `length_m`.
  int Ticks(double length_m) const {
    return static_cast<int>(std::ceil(length_m / tick_m() - 1e-3));
  }
};

class SwarmSlice final : public Slice {
 public:
  SwarmSlice(const Rules& rules, int worlds);
  static size_t BytesPerWorld(const Config& config);

  void Reset(std::span<const int> worlds, std::span<const uint64_t> seeds) override;
  void Step(std::span<const int> worlds, const StepBuffers& buffers) override;
  void Observe(int field, std::span<const int> worlds, std::span<const int> agents,
               std::span<float> out) override;
  void Measure(int world, std::span<float> metrics) override;
  void Draw(int world, Scene& scene) override;
  void Transfer(int world, Archive& archive) override;

 private:
  // What a follower makes of its range messages.
  struct Inbox {
    int32_t second = -1;  // Of the last message.
    float error_m = 0;    // In that message.
    float sum_m = 0;      // Of the changes in the error's size.
    float change_input = 0;
    float sum_input = 0;
  };

  struct World {
    uint64_t seed = 0;
    Rng rng;
    int32_t tick = 0;
    int32_t addressee = 0;   // Of this second's message.
    double error_sum_m = 0;  // Over followers and decisions.
    float rise_m = 0;
    float stay_up_m = 0;  // How far the leader has to go before it orders the swarm down.

    // These follow from the seed and the tick.
    int last_tick = 0;
    int piece = 0;         // Of the route; at or before the leader's.
    int planned_tick = 0;  // Block::leader_ticks holds good for decisions that end by this tick.
    Point end;             // Of the route.
  };

  Block& BlockOf(int world) { return blocks_[world / kLanes]; }
  const Route& RouteOf(int world) const { return rules_.route ? *rules_.route : routes_[world]; }
  double AlongM(int world, int tick) const;
  Pose LeaderPose(int world) const;
  int Decisions(int world) const;

  Rng LayRoute(int world);
  void ResetWorld(int world, uint64_t seed);
  void Prefetch(int block) const;
  void PlanLeader(int world);
  void PlaceLeader(int world);
  void KeepDepth(std::span<const int> worlds);
  void SendRange(int world);
  void Conclude(int world, const StepBuffers& buffers);
  void ObserveBlock(std::span<const int> worlds, std::span<const int> agents, std::span<float> out);
  void ObserveState(int world, std::span<float> out);

  const Rules& rules_;
  const Config& config_;
  std::vector<Block> blocks_;
  std::vector<World> worlds_;
  std::vector<Route> routes_;   // Empty if all share one.
  std::vector<Inbox> inboxes_;  // [world][follower]
};

inline Point Get(const Points& points, int lane) { return {points.x[lane], points.y[lane]}; }

}  // namespace shoal::swarm
