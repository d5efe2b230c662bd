#include "envs/search/world.h"

#include "envs/search/sonar.h"

namespace shoal::search {

World::World(const Rules& rules, std::shared_ptr<Scratch> scratch)
    : rules_(rules),
      config_(rules.config),
      scratch_(std::move(scratch)),
      auvs_(config_.auvs),
      terrain_(rules),
      team_(rules.blank),
      weighs_team_(rules.paper_reward()),
      knowledge_(rules, *scratch_) {
  turns_.reserve(config_.max_steps() * config_.auvs);
}

void World::Reset(uint64_t seed) {
  seed_ = seed;
  rng_ = Rng(seed);
  step_ = layer_ = layer_began_at_ = covered_ = covered_above_ = 0;
  in_range_at_ = detected_at_ = -1;
  turns_.clear();
  team_ = rules_.blank;
  knowledge_.Reset();
  Launch();
  target_ = rules_.target ? *rules_.target : terrain_.RandomPlace(rng_);
  target_layer_ = rng_.Below(config_.layers);
  drift_ = {};
  Sense();
  UpdateTeamMaps();
}

void World::Launch() {
  terrain_.Clear();
  std::array<Vec2, kMaxAuvs> starts;
  for (int i = 0; i < config_.auvs; ++i) {
    if (rules_.site.starts.empty()) {
      starts[i] = i == 0 ? terrain_.RandomPlace(rng_)
                         : terrain_.RandomPlaceNear(rng_, starts[0], config_.link_range_m / 2);
      auvs_[i] = {starts[i], rng_.Below(kHeadings)};
    } else {
      starts[i] = rules_.site.starts[i];
      auvs_[i] = {starts[i]};
    }
  }
  terrain_.Scatter(rng_, std::span(starts).first(config_.auvs), team_);
}

void World::Prefetch(int ahead) const {
  if (ahead == 1) return knowledge_.PrefetchMaps(team_);
  __builtin_prefetch(auvs_.data());
  __builtin_prefetch(turns_.data() + turns_.size());
  knowledge_.PrefetchRecords();
}

Ending World::Step(const WorldStep& step) {
  // Reset cannot end an episode, so a find at the start ends it here.
  if (Outcome() != Ending::kRunning) return Outcome();
  if (LayerIsDone()) Descend();
  Move(step.actions);
  ++step_;
  if (config_.drift_mps > 0) Drift();
  Sense();
  if (rules_.paper_reward()) PayPaperReward(step);
  UpdateTeamMaps();
  if (!rules_.paper_reward()) PayTimeReward(step);
  return Outcome();
}

Ending World::Outcome() const {
  if (config_.stop_on_find && FoundAt() >= 0) return Ending::kTerminated;
  const bool out_of_time =
      layer_ + 1 == config_.layers && step_ - layer_began_at_ >= config_.max_decisions;
  return out_of_time ? Ending::kTruncated : Ending::kRunning;
}

bool World::LayerIsDone() const {
  return layer_ + 1 < config_.layers && step_ > 0 &&
         (step_ - layer_began_at_ >= config_.max_decisions ||
          covered_ >= config_.descend_coverage * team_.free_cells());
}

void World::Descend() {
  ++layer_;
  layer_began_at_ = step_;
  covered_above_ += std::exchange(covered_, 0);
  team_.Clear();
  knowledge_.Descend(step_ + 1);
}

void World::Move(std::span<const float> turns) {
  for (int i = 0; i < config_.auvs; ++i) {
    turns_.push_back(static_cast<uint8_t>(turns[i]));
    if (!CanAct(i)) continue;
    Auv& auv = auvs_[i];
    auv.heading = Turned(auv.heading, turns_.back());
    const Vec2 move = config_.move_m() * rules_.site.headings[auv.heading];
    const float share = terrain_.FreeShare(auv.place, move);
    auv.place = auv.place + share * move;
    auv.hit_edge = share < 1;
  }
}

// The target keeps its course until an edge stops it, and then draws another.
void World::Drift() {
  if (drift_ == Vec2{}) {
    drift_ = config_.drift_mps * config_.decision_s * Direction(rng_.Uniform(0, 2 * kPi));
  }
  const float share = terrain_.FreeShare(target_, drift_);
  target_ = target_ + share * drift_;
  if (share < 1) drift_ = {};
}

bool World::Linked(int a, int b) const {
  if (!Works(a) || !Works(b)) return false;
  const Vec2 apart = auvs_[a].place - auvs_[b].place;
  if (rules_.channel) return rules_.channel->Loss(Length(apart)) < 0.5F;  // For the scene.
  return SquaredLength(apart) <= config_.link_range_m * config_.link_range_m;
}

void World::Sense() {
  std::array<AuvSet, kMaxAuvs> links{};
  for (int i = 0; i < config_.auvs; ++i) {
    // Drawn whatever happens, so that two controllers meet the same luck and the same drift.
    Rng luck(rng_.Bits());
    if (!Works(i)) continue;
    Ping ping = {.place = auvs_[i].place,
                 .noise = static_cast<uint32_t>(luck.Bits()),
                 .heading = static_cast<uint8_t>(auvs_[i].heading)};
    const float range = Length(target_ - ping.place) / config_.sonar_range_m;
    if (range <= 1 && layer_ == target_layer_) {
      ping.contact = rules_.layout.Index(rules_.site.grid.CellOf(target_));
      ping.detected = luck.Chance(DetectionChance(config_, range));
      if (in_range_at_ < 0) in_range_at_ = step_;
      if (detected_at_ < 0 && ping.detected) detected_at_ = step_;
    }
    knowledge_.Record(i, step_, ping);
    for (int peer = 0; peer < i; ++peer) {
      const AuvSet linked = Linked(i, peer);
      links[i] |= linked << peer;
      links[peer] |= linked << i;
    }
  }
  if (rules_.channel) return ExchangePackets();
  knowledge_.Update(step_, links, team_);
}

// Each AUV floods all that it knows, and a receiver has that from its first decision afterwards.
void World::ExchangePackets() {
  knowledge_.UpdateFromPackets(step_, team_);
  const size_t auvs = config_.auvs;
  std::array<Vec2, kMaxAuvs> places;
  constexpr Vec2 kOutOfEarshot = {1e9, 1e9};
  for (int i = 0; i < auvs; ++i) places[i] = Works(i) ? auvs_[i].place : kOutOfEarshot;
  // A stream of its own, so that the sonar's luck and the drift are those of perfect links.
  constexpr uint64_t kChannelTag = 4;
  Rng luck(KeyedHash(seed_, kChannelTag, step_));
  const auto longest = static_cast<float>(rules_.longest_flight());
  for (int sender = 0; sender < auvs; ++sender) {
    std::array<float, kMaxAuvs> delays_s;
    rules_.channel->Flood({places.data(), auvs}, sender, luck.Bits(), {delays_s.data(), auvs});
    for (int receiver = 0; receiver < auvs; ++receiver) {
      const float steps = std::max(std::ceil(delays_s[receiver] / config_.decision_s), 1.0F);
      if (receiver != sender && steps <= longest)
        knowledge_.Post(sender, receiver, static_cast<int>(steps));
    }
  }
}

void World::UpdateTeamMaps() {
  for (int i = 0; i < config_.auvs; ++i) {
    if (!Works(i)) continue;
    covered_ += team_.Stamp(knowledge_.latest_sweep(i));
    if (weighs_team_) team_.Weigh(knowledge_.latest_sweep(i));
  }
}

void World::WeighTeamMaps() {
  if (std::exchange(weighs_team_, true)) return;
  for (int step = layer_ == 0 ? 0 : layer_began_at_ + 1; step <= step_; ++step) {
    for (int i = 0; i < config_.auvs; ++i) {
      if (!WorksAt(i, step)) continue;
      MakeSweep(config_, rules_.layout, team_, knowledge_.ping(i, step), step, scratch_->sweep);
      team_.Weigh(scratch_->sweep);
    }
  }
}

float World::Coverage() const {
  return static_cast<float>(covered_above_ + covered_) / (config_.layers * team_.free_cells());
}

std::vector<Metric> Metrics() {
  return {
      {"success", "", "The target was found, in the sense of the option `found`.", true},
      {"found_in_range", "", "The target came within sonar range of an AUV.", true},
      {"detected", "", "A ping truly detected the target before the episode ended.", true},
      {"decisions", "", "The decisions until the find, for successes only."},
      {"coverage", "", "The share of the free cells that some AUV has seen."},
  };
}

void World::Measure(std::span<float> metrics) const {
  const bool success = FoundAt() >= 0;
  metrics[0] = success;
  metrics[1] = in_range_at_ >= 0;
  metrics[2] = detected_at_ >= 0;
  metrics[3] = success ? static_cast<float>(FoundAt()) : NAN;
  metrics[4] = Coverage();
}

void World::Transfer(Archive& archive) {
  const size_t auvs = config_.auvs;
  uint64_t seed = seed_;
  std::vector<uint8_t> turns = turns_;
  archive(seed);
  archive.Resizable(turns, config_.max_steps() * auvs);
  archive.Require(turns.size() % auvs == 0 &&
                  std::ranges::all_of(turns, [](uint8_t turn) { return turn < kTurns; }));
  if (!archive.loading() || !archive.ok()) return;

  Reset(seed);
  const std::vector<float> actions(turns.begin(), turns.end());
  std::vector<float> rewards(auvs);
  std::vector<float> components(auvs * RewardComponents(rules_).size());
  while (turns_.size() < turns.size() && Outcome() == Ending::kRunning) {
    Step({std::span(actions).subspan(turns_.size(), auvs), rewards, components});
  }
  archive.Require(turns_.size() == turns.size());
}

}  // namespace shoal::search
