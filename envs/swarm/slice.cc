#include "envs/swarm/slice.h"

#include <algorithm>
#include <cmath>

namespace shoal::swarm {
namespace {

constexpr float kRiseMps = 0.5F;
// From the farthest that the leader sees an obstacle, to where any follower has passed it.
constexpr float kStayUpM = kSonarRangeM + 2 * kObstacleRadiusM + kDesiredRangeM + kMaxErrorM;
constexpr float kRangePenalty = 0.5F;

void Set(Points& points, int lane, Point value) {
  points.x[lane] = static_cast<float>(value.real());
  points.y[lane] = static_cast<float>(value.imag());
}

bool Failed(const Block& block, int lane) {
  return block.strayed[lane] + block.collided[lane] + block.sighted[lane] > 0;
}

Point InUnitDisc(Rng& rng) {
  for (;;) {
    const Point point{rng.Uniform(-1, 1), rng.Uniform(-1, 1)};
    if (point.real() * point.real() + point.imag() * point.imag() <= 1) return point;
  }
}

// Calls `visit` with each run of `worlds` that lies in one block.
template <typename Visit>
void ForEachBlock(std::span<const int> worlds, Visit visit) {
  while (!worlds.empty()) {
    const int next_block = (worlds.front() / kLanes + 1) * kLanes;
    size_t count = std::min<size_t>(worlds.size(), kLanes);
    while (worlds[count - 1] >= next_block) --count;
    visit(worlds.first(count));
    worlds = worlds.subspan(count);
  }
}

}  // namespace

SwarmSlice::SwarmSlice(const Rules& rules, int worlds)
    : rules_(rules),
      config_(rules.config),
      blocks_((worlds + kLanes - 1) / kLanes),
      worlds_(worlds),
      routes_(rules.route ? 0 : worlds),
      inboxes_(worlds * config_.followers) {
  for (Block& block : blocks_) {
    block.followers.resize(config_.followers);
    block.obstacles_m.resize(config_.obstacles);
  }
}

size_t SwarmSlice::BytesPerWorld(const Config& config) {
  const size_t block =
      sizeof(Block) + config.followers * sizeof(Follower) + config.obstacles * sizeof(Points);
  return block / kLanes + sizeof(World) + config.followers * sizeof(Inbox) + sizeof(Route) +
         sizeof(Route::Piece) * 2 * Route::kMaxDrawnLegs;
}

double SwarmSlice::AlongM(int world, int tick) const {
  return std::min(tick * rules_.tick_m(), RouteOf(world).length_m());
}

Pose SwarmSlice::LeaderPose(int world) const {
  const Route& route = RouteOf(world);
  const double along_m = AlongM(world, worlds_[world].tick);
  return route.pieces()[route.PieceAt(along_m, worlds_[world].piece)].At(along_m);
}

int SwarmSlice::Decisions(int world) const {
  return (worlds_[world].tick + kTicksPerDecision - 1) / kTicksPerDecision;
}

// Sets up the route and obstacles of the world's seed, and returns the random draws that are left.
Rng SwarmSlice::LayRoute(int world) {
  World& self = worlds_[world];
  Rng rng(self.seed);
  if (!rules_.route) routes_[world].Draw(rng, config_.turn_radius_m);
  const Route& route = RouteOf(world);
  self.last_tick = rules_.Ticks(route.length_m());
  self.piece = 0;
  self.planned_tick = 0;
  self.end = route.end();
  // A stream of their own, so that a seed starts the same with obstacles as without.
  Rng obstacle_rng = rules_.obstacle_rng.value_or(Rng(rng.Bits()));
  for (Points& obstacle : BlockOf(world).obstacles_m) {
    Set(obstacle, world % kLanes, route.DrawObstacle(obstacle_rng) - self.end);
  }
  return rng;
}

void SwarmSlice::Reset(std::span<const int> worlds, std::span<const uint64_t> seeds) {
  for (size_t i = 0; i < worlds.size(); ++i) ResetWorld(worlds[i], seeds[i]);
}

void SwarmSlice::ResetWorld(int world, uint64_t seed) {
  World& self = worlds_[world];
  self = World();
  self.seed = seed;
  self.rng = LayRoute(world);
  Block& block = BlockOf(world);
  const int lane = world % kLanes;
  block.strayed[lane] = block.collided[lane] = block.sighted[lane] = 0;
  block.nearest_m2[lane] = block.farthest_m2[lane] = kDesiredRangeM * kDesiredRangeM;
  const Point heading = RouteOf(world).pieces().front().start.heading;
  for (int i = 0; i < config_.followers; ++i) {
    Follower& follower = block.followers[i];
    const Point offset =
        rules_.stations[i] * heading + double{kStartScatterM} * InUnitDisc(self.rng);
    Set(follower.offset_m, lane, offset);
    Set(follower.heading, lane, heading);
    follower.range_m[lane] = std::sqrt(std::norm(offset));
    follower.speed_mps[lane] = config_.leader_speed_mps;
    follower.turn[lane] = follower.throttle[lane] = 0;
    inboxes_[world * config_.followers + i] = {};
  }
  PlaceLeader(world);
  SendRange(world);
}

// Writes the leader's moves for the coming decision. They then hold for the rest of a straight.
void SwarmSlice::PlanLeader(int world) {
  World& self = worlds_[world];
  const Route& route = RouteOf(world);
  const int lane = world % kLanes;
  self.piece = route.PieceAt(AlongM(world, self.tick), self.piece);
  const Route::Piece& piece = route.pieces()[self.piece];
  std::span<LeaderTick> ticks = BlockOf(world).leader_ticks;
  self.planned_tick = piece.curvature == 0 ? static_cast<int>(piece.to_m / rules_.tick_m()) - 1 : 0;
  if (self.tick + kTicksPerDecision <= self.planned_tick) {
    for (LeaderTick& tick : ticks) {
      Set(tick.move_m, lane, rules_.tick_m() * piece.start.heading);
      Set(tick.heading, lane, piece.start.heading);
    }
    return;
  }
  Point position = LeaderPose(world).position;
  for (int i = 0; i < kTicksPerDecision; ++i) {
    const double along_m = AlongM(world, self.tick + i + 1);
    const Pose pose = route.pieces()[route.PieceAt(along_m, self.piece)].At(along_m);
    Set(ticks[i].move_m, lane, pose.position - position);
    Set(ticks[i].heading, lane, pose.heading);
    position = pose.position;
  }
}

void SwarmSlice::PlaceLeader(int world) {
  if (config_.obstacles == 0) return;
  const Pose pose = LeaderPose(world);
  Set(BlockOf(world).leader_m, world % kLanes, pose.position - worlds_[world].end);
  Set(BlockOf(world).leader_heading, world % kLanes, pose.heading);
}

void SwarmSlice::KeepDepth(std::span<const int> worlds) {
  for (const int world : worlds) PlaceLeader(world);
  Lanes obstacle_m;
  SenseAhead(BlockOf(worlds.front()), obstacle_m);
  for (const int world : worlds) {
    World& self = worlds_[world];
    self.rise_m =
        std::clamp(self.rise_m + (self.stay_up_m > 0 ? kRiseMps : -kRiseMps), 0.0F, kRiseM);
    self.stay_up_m = obstacle_m[world % kLanes] < kSonarRangeM
                         ? kStayUpM
                         : std::max(0.0F, self.stay_up_m - config_.leader_speed_mps);
  }
}

void SwarmSlice::SendRange(int world) {
  World& self = worlds_[world];
  if (config_.message_loss > 0 && self.rng.Chance(config_.message_loss)) return;
  float range_m = BlockOf(world).followers[self.addressee].range_m[world % kLanes];
  if (config_.range_noise_m > 0) {
    range_m = std::max(0.0F, range_m + config_.range_noise_m * self.rng.Normal());
  }
  Inbox& inbox = inboxes_[world * config_.followers + self.addressee];
  const float error_m = range_m - kDesiredRangeM;
  const float change_m = inbox.second < 0 ? 0 : std::abs(error_m) - std::abs(inbox.error_m);
  const float sum_m = inbox.sum_m + change_m;
  inbox = {.second = self.tick / kTicksPerDecision,
           .error_m = error_m,
           .sum_m = sum_m,
           .change_input = change_m / kErrorChangeUnitM,
           .sum_input = std::clamp(sum_m / kMaxErrorM, -1.0F, 1.0F)};
}

// Starts to fetch what a block's step will touch, since a large batch outgrows the cache.
void SwarmSlice::Prefetch(int block) const {
  const auto fetch = [](const auto* first, size_t count) {
    for (size_t byte = 0; byte < count * sizeof(*first); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(first) + byte, 0, 2);
    }
  };
  const size_t worlds = std::min<size_t>(kLanes, worlds_.size() - block * kLanes);
  fetch(&worlds_[block * kLanes], worlds);
  fetch(&blocks_[block], 1);
  fetch(blocks_[block].followers.data(), config_.followers);
  fetch(&inboxes_[block * kLanes * config_.followers], worlds * config_.followers);
}

void SwarmSlice::Step(std::span<const int> worlds, const StepBuffers& buffers) {
  ForEachBlock(worlds, [&](std::span<const int> members) {
    Block& block = BlockOf(members.front());
    block.ticks.fill(0);
    for (const int world : members) {
      const World& self = worlds_[world];
      const unsigned lane = static_cast<unsigned>(world) % kLanes;
      if (self.tick + kTicksPerDecision > self.planned_tick) PlanLeader(world);
      block.ticks[lane] = std::min(kTicksPerDecision, self.last_tick - self.tick);
      const float* action = &buffers.actions[world * config_.followers * 2];
      for (Follower& follower : block.followers) {
        follower.turn[lane] = *action++;
        follower.throttle[lane] = *action++;
      }
    }
    if (members.back() != worlds.back()) Prefetch(members.front() / kLanes + 1);
    Move(block);
    for (const int world : members) Conclude(world, buffers);
    if (config_.obstacles > 0) KeepDepth(members);
  });
}

// Scores the decision just taken, and sends the next second's message.
void SwarmSlice::Conclude(int world, const StepBuffers& buffers) {
  World& self = worlds_[world];
  const Block& block = BlockOf(world);
  const unsigned lane = static_cast<unsigned>(world) % kLanes;
  self.tick += static_cast<int>(block.ticks[lane]);
  const bool failed = Failed(block, lane);
  const float survival = failed ? 0 : 1;
  float* reward = &buffers.rewards[world * config_.followers];
  float* component = &buffers.components[world * config_.followers * 2];
  float error_sum_m = 0;
  for (const Follower& follower : block.followers) {
    const float error_m = std::abs(follower.range_m[lane] - kDesiredRangeM);
    const float penalty = error_m * (-kRangePenalty / kMaxErrorM);
    error_sum_m += error_m;
    *reward++ = survival + penalty;
    *component++ = survival;
    *component++ = penalty;
  }
  self.error_sum_m += error_sum_m;
  const bool ended = failed || self.tick == self.last_tick;
  buffers.endings[world] = ended ? Ending::kTerminated : Ending::kRunning;
  if (ended) return;
  if (++self.addressee == config_.followers) self.addressee = 0;
  SendRange(world);
}

void SwarmSlice::Observe(int field, std::span<const int> worlds, std::span<const int> agents,
                         std::span<float> out) {
  if (field == kObservationField) {
    ForEachBlock(worlds, [&](std::span<const int> members) { ObserveBlock(members, agents, out); });
  } else {
    for (const int world : worlds) ObserveState(world, out);
  }
}

void SwarmSlice::ObserveBlock(std::span<const int> worlds, std::span<const int> agents,
                              std::span<float> out) {
  const Block& block = BlockOf(worlds.front());
  const bool extended = config_.observation == Observation::kExtended;
  Sectors sectors;
  for (size_t i = 0; i < agents.size(); ++i) {
    Sense(block, agents[i], sectors);
    const Follower& follower = block.followers[agents[i]];
    for (const int world : worlds) {
      const unsigned lane = static_cast<unsigned>(world) % kLanes;
      const Inbox& inbox = inboxes_[world * config_.followers + agents[i]];
      float* value = &out[(world * agents.size() + i) * rules_.observation_width];
      for (const int sector : {kSonar, kLeft, kRight, kRear}) *value++ = sectors[sector][lane];
      *value++ = inbox.change_input;
      *value++ = inbox.sum_input;
      if (!extended) continue;
      const int age_s = worlds_[world].tick / kTicksPerDecision - std::max(inbox.second, 0);
      *value++ = inbox.error_m / kMaxErrorM;
      *value++ = static_cast<float>(age_s) / config_.followers;
      *value++ = follower.speed_mps[lane] / kTopSpeedMps;
      *value++ = follower.turn[lane];
      *value++ = follower.throttle[lane];
    }
  }
}

void SwarmSlice::ObserveState(int world, std::span<float> out) {
  const World& self = worlds_[world];
  const Block& block = BlockOf(world);
  const int lane = world % kLanes;
  float* value = &out[world * rules_.state_width];
  const auto put = [&](Point point) {
    *value++ = static_cast<float>(point.real());
    *value++ = static_cast<float>(point.imag());
  };
  const auto put_heading = [&](Point heading) {
    put({std::clamp(heading.real(), -1.0, 1.0), std::clamp(heading.imag(), -1.0, 1.0)});
  };
  const Pose leader = LeaderPose(world);
  put(leader.position);
  put_heading(leader.heading);
  *value++ = static_cast<float>(self.tick) / self.last_tick;
  *value++ = self.rise_m;
  for (const Follower& follower : block.followers) put(Get(follower.offset_m, lane));
  for (const Follower& follower : block.followers) put_heading(Get(follower.heading, lane));
  for (const Follower& follower : block.followers) *value++ = follower.speed_mps[lane];
  for (int i = 0; i < config_.followers; ++i) *value++ = i == self.addressee;
  for (const Points& obstacle : block.obstacles_m) {
    put(Get(obstacle, lane) + self.end - leader.position);
  }
}

void SwarmSlice::Measure(int world, std::span<float> metrics) {
  const World& self = worlds_[world];
  const Block& block = BlockOf(world);
  const int lane = world % kLanes;
  const float values[] = {
      self.tick == self.last_tick && !Failed(block, lane) ? 1.0F : 0.0F,
      static_cast<float>(self.tick) / self.last_tick,
      static_cast<float>(self.tick * kTickS),
      std::max(std::sqrt(block.farthest_m2[lane]) - kDesiredRangeM,
               kDesiredRangeM - std::sqrt(block.nearest_m2[lane])),
      static_cast<float>(self.error_sum_m / (std::max(1, Decisions(world)) * config_.followers)),
      block.strayed[lane],
      block.collided[lane],
      block.sighted[lane]};
  std::ranges::copy(values, metrics.begin());
}

void SwarmSlice::Transfer(int world, Archive& archive) {
  World& self = worlds_[world];
  Block& block = BlockOf(world);
  const int lane = world % kLanes;
  const auto finite = [&](auto&... values) {
    archive(values...);
    archive.Require((std::isfinite(values) && ...));
  };
  archive(self.seed, self.rng);
  if (archive.loading()) {
    self.tick = 0;
    LayRoute(world);
  }
  archive.Index(self.tick, self.last_tick + 1);
  archive.Index(self.addressee, config_.followers);
  finite(self.error_sum_m, self.rise_m, self.stay_up_m, block.nearest_m2[lane],
         block.farthest_m2[lane], block.strayed[lane], block.collided[lane], block.sighted[lane]);
  for (int i = 0; i < config_.followers; ++i) {
    Follower& follower = block.followers[i];
    Inbox& inbox = inboxes_[world * config_.followers + i];
    archive(inbox.second);
    finite(follower.offset_m.x[lane], follower.offset_m.y[lane], follower.heading.x[lane],
           follower.heading.y[lane], follower.speed_mps[lane], follower.range_m[lane],
           follower.turn[lane], follower.throttle[lane], inbox.error_m, inbox.sum_m,
           inbox.change_input, inbox.sum_input);
  }
  if (archive.loading()) PlaceLeader(world);
}

}  // namespace shoal::swarm
