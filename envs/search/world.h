// One search, from "A Method for Multi-AUV Cooperative Area Search in Unknown Environment Based on
// Reinforcement Learning". Equation numbers in this folder are that paper's.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "envs/core/random.h"
#include "envs/core/world_slice.h"
#include "envs/search/knowledge.h"
#include "envs/search/terrain.h"

namespace shoal::search {

// Each describes what World writes, in the same order.
std::vector<Field> Fields(const Rules& rules);
std::vector<std::string> RewardComponents(const Rules& rules);
std::vector<Metric> Metrics();

class World {
 public:
  World(const Rules& rules, std::shared_ptr<Scratch> scratch);

  void Reset(uint64_t seed);
  void Prefetch(int ahead) const;
  Ending Step(const WorldStep& step);
  void Observe(int field, int auv, std::span<float> out);
  void Measure(std::span<float> metrics) const;
  void Draw(Scene& scene);
  // A snapshot is the seed and the turns so far, and loading replays them. That takes a few bytes a
  // step, and no damage to it can give a world that the rules could not reach.
  void Transfer(Archive& archive);

 private:
  struct Auv {
    Vec2 place;
    int heading = 0;  // In Site::headings.
    bool hit_edge = false;
  };

  // Whether the AUV pings, and uses its links, at this step. It does so after its last move too.
  bool Works(int auv) const { return WorksAt(auv, step_); }
  bool WorksAt(int auv, int step) const {
    return auv != config_.failing_auv || step <= config_.fail_after;
  }
  bool CanAct(int auv) const { return auv != config_.failing_auv || step_ < config_.fail_after; }
  bool Linked(int a, int b) const;
  int FoundAt() const { return config_.found == Found::kInRange ? in_range_at_ : detected_at_; }
  float Coverage() const;
  Ending Outcome() const;

  void Launch();
  bool LayerIsDone() const;
  void Descend();
  void Move(std::span<const float> turns);
  void Drift();
  void Sense();
  void ExchangePackets();
  void UpdateTeamMaps();
  // Brings the team's probability map up to date, and keeps it so from then on.
  void WeighTeamMaps();

  // reward.cc
  void PayPaperReward(const WorldStep& step) const;
  void PayTimeReward(const WorldStep& step) const;
  float Collaboration(int auv) const;

  // fields.cc. A result is the end of what was written.
  float* WriteWindow(int auv, float* out, const float* end) const;
  float* WritePose(int auv, float* out) const;
  float* WriteProgress(float* out) const;
  float* WritePeers(int auv, float* out) const;
  float* WriteClearances(int auv, float full_range, float* out) const;
  float* WritePooledMaps(float* out, const float* end) const;
  void WriteExtension(int auv, float* out) const;
  void WriteNavigation(int auv, float* out) const;
  void WriteWholeMaps(int auv, float* out) const;

  const Rules& rules_;
  const Config& config_;
  std::shared_ptr<Scratch> scratch_;
  uint64_t seed_ = 0;
  Rng rng_;
  int step_ = 0;
  int layer_ = 0;
  int layer_began_at_ = 0;  // The step after which the team descended to it.
  int covered_ = 0;         // Cells of this layer.
  int covered_above_ = 0;
  int in_range_at_ = -1;
  int detected_at_ = -1;
  Vec2 target_;
  Vec2 drift_;  // The target's move in one step.
  int target_layer_ = 0;
  std::vector<Auv> auvs_;
  std::vector<uint8_t> turns_;  // [step][auv]
  Terrain terrain_;
  Maps team_;  // Has every ping at once, and every keep-out from the start.
  // Only the state, the scene and the paper's reward read its weights, and many jobs use none.
  bool weighs_team_;
  Knowledge knowledge_;
};

}  // namespace shoal::search
