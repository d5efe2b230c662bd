// What each AUV knows. That is always the first so many pings of every AUV, so fusion takes the
// larger of each count, and no ping can be counted twice. AUVs joined by links know the same,
// so the first of each such group holds the maps for all of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "envs/search/rules.h"

namespace shoal::search {

// A bit for each AUV.
using AuvSet = uint32_t;

class Knowledge {
 public:
  Knowledge(const Rules& rules, Scratch& scratch);

  void Reset();
  // Blanks the maps for a new layer, whose first pings are those of `step`.
  void Descend(int step);

  // These start to fetch what the next Update will touch. The second reads what the first fetches.
  void PrefetchRecords() const;
  void PrefetchMaps(const Maps& truth) const;
  // A step records each working AUV's ping, and then calls Update once.
  void Record(int auv, int step, const Ping& ping);
  // Passes pings on through any chain of `links`, which holds each AUV's neighbours.
  void Update(int step, std::span<const AuvSet> links, const Maps& truth);
  // In place of Update, for links that take time and may work one way only: each AUV takes in the
  // packets that are due at `step`, and holds maps of its own.
  void UpdateFromPackets(int step, const Maps& truth);
  // After that, posts all that `sender` knows, to arrive from 1 to Rules::longest_flight steps on.
  void Post(int sender, int receiver, int steps);

  // Without the pings of the latest step, as the observation shows them.
  const Maps& maps_before_ping(int auv) const { return maps_[holders_[auv]]; }
  // With them. The result lasts until the next call on any world of the slice.
  const Maps& CurrentMaps(int auv) const;
  const Sweep& latest_sweep(int auv) const { return sweeps_[auv]; }

  const Ping& ping(int auv, int step) const { return pings_[step * auvs_ + auv]; }
  // The step of the last ping of `peer` that `auv` has. All know where the others started.
  int LastHeard(int auv, int peer) const { return std::max(count(auv, peer).known - 1, 0); }

 private:
  // How many of one AUV's pings another has, and how many of those are in the maps it holds.
  struct Count {
    int16_t known = 0;
    int16_t applied = 0;
  };

  Count& count(int auv, int peer) { return counts_[auv * auvs_ + peer]; }
  const Count& count(int auv, int peer) const { return counts_[auv * auvs_ + peer]; }
  void Fuse(std::span<const AuvSet> links);
  void Regroup(int auv, int holder);
  std::span<int16_t> Due(int step, int auv);
  void Absorb(const Maps& truth);
  void CatchUp(int holder, const Maps& truth);

  const Rules& rules_;
  Scratch& scratch_;
  int auvs_;
  int step_ = 0;
  std::array<uint8_t, kMaxAuvs> holders_{};
  std::vector<Count> counts_;
  std::vector<Sweep> sweeps_;
  std::vector<Ping> pings_;  // [step][auv]
  std::vector<Maps> maps_;
  std::vector<int16_t> in_flight_;  // [step due, in a ring][receiver][peer]: counts of pings.
};

}  // namespace shoal::search
