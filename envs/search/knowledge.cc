#include "envs/search/knowledge.h"

#include <bit>
#include <utility>

#include "envs/search/sonar.h"

namespace shoal::search {

Knowledge::Knowledge(const Rules& rules, Scratch& scratch)
    : rules_(rules),
      scratch_(scratch),
      auvs_(rules.config.auvs),
      counts_(auvs_ * auvs_),
      sweeps_(auvs_, rules.EmptySweep()),
      pings_((rules.config.max_steps() + 1) * auvs_),
      maps_(auvs_, rules.blank),
      in_flight_(rules.longest_flight() * auvs_ * auvs_) {}

void Knowledge::Reset() {
  std::ranges::fill(counts_, Count{});
  std::ranges::fill(in_flight_, 0);
  holders_.fill(0);
  maps_[0] = rules_.blank;
}

void Knowledge::Descend(int step) {
  for (int auv = 0; auv < auvs_; ++auv) {
    if (holders_[auv] != auv) continue;
    maps_[auv] = CurrentMaps(auv);
    maps_[auv].Clear();
  }
  for (Count& count : counts_) count.applied = static_cast<int16_t>(step);
}

void Knowledge::PrefetchRecords() const {
  __builtin_prefetch(counts_.data());
  for (int auv = 0; auv < auvs_; ++auv) {
    __builtin_prefetch(&sweeps_[auv]);
    __builtin_prefetch(&maps_[auv]);
    __builtin_prefetch(pings_.data() + (step_ + 1) * auvs_ + auv);
  }
}

void Knowledge::PrefetchMaps(const Maps& truth) const {
  constexpr int kRowsMoved = 2;  // With the usual speed and cells.
  const Layout& layout = rules_.layout;
  for (int auv = 0; auv < auvs_; ++auv) {
    const Sweep& sweep = sweeps_[auv];
    for (const Sweep::Effect& effect : sweep.effects) __builtin_prefetch(&effect.stamp);
    __builtin_prefetch(sweep.effects.data());
    for (int peer = 0; peer < auvs_; ++peer) __builtin_prefetch(&ping(peer, LastHeard(auv, peer)));
    const Maps& maps = maps_before_ping(auv);
    for (int row = -kRowsMoved; row < layout.side + kRowsMoved; ++row) {
      const int cell = std::clamp(sweep.window.cell + row * layout.stride, 0, layout.size - kLanes);
      __builtin_prefetch(truth.stamps() + cell + kLanes / 2);
      __builtin_prefetch(maps.stamps() + cell + kLanes / 2);
      __builtin_prefetch(maps.weights() + cell);
      __builtin_prefetch(maps.weights() + cell + kLanes - 1);
    }
  }
}

void Knowledge::Record(int auv, int step, const Ping& ping) {
  pings_[step * auvs_ + auv] = ping;
  count(auv, auv).known = static_cast<int16_t>(step + 1);
}

void Knowledge::Update(int step, std::span<const AuvSet> links, const Maps& truth) {
  step_ = step;
  Fuse(links);
  Absorb(truth);
}

void Knowledge::UpdateFromPackets(int step, const Maps& truth) {
  step_ = step;
  for (int auv = 0; auv < auvs_; ++auv) {
    Regroup(auv, auv);
    // Counts only grow, so what is left here is harmless when the ring comes round.
    const std::span<const int16_t> due = Due(step, auv);
    for (int peer = 0; peer < auvs_; ++peer) {
      count(auv, peer).known = std::max(count(auv, peer).known, due[peer]);
    }
  }
  Absorb(truth);
}

void Knowledge::Post(int sender, int receiver, int steps) {
  const std::span<int16_t> due = Due(step_ + steps, receiver);
  for (int peer = 0; peer < auvs_; ++peer)
    due[peer] = std::max(due[peer], count(sender, peer).known);
}

std::span<int16_t> Knowledge::Due(int step, int auv) {
  return std::span(in_flight_).subspan((step * auvs_ + auv) * auvs_ % in_flight_.size(), auvs_);
}

void Knowledge::Absorb(const Maps& truth) {
  for (int auv = 0; auv < auvs_; ++auv) {
    if (holders_[auv] == auv) CatchUp(auv, truth);
  }
  for (int auv = 0; auv < auvs_; ++auv) {
    if (count(auv, auv).known <= step_) continue;
    MakeSweep(rules_.config, rules_.layout, truth, ping(auv, step_), step_, sweeps_[auv]);
  }
}

void Knowledge::Fuse(std::span<const AuvSet> links) {
  AuvSet done = 0;
  for (int first = 0; first < auvs_; ++first) {
    if (done >> first & 1) continue;
    // Gathers its group's counts in `first`, and then hands them back.
    AuvSet group = AuvSet{1} << first;
    for (AuvSet open = links[first]; open != 0; open &= ~group) {
      const int member = std::countr_zero(open);
      group |= AuvSet{1} << member;
      open |= links[member];
      for (int peer = 0; peer < auvs_; ++peer) {
        count(first, peer).known = std::max(count(first, peer).known, count(member, peer).known);
      }
    }
    done |= group;
    Regroup(first, first);
    for (AuvSet rest = group & (group - 1); rest != 0; rest &= rest - 1) {
      const int member = std::countr_zero(rest);
      for (int peer = 0; peer < auvs_; ++peer) count(member, peer).known = count(first, peer).known;
      Regroup(member, first);
    }
  }
}

// No maps change until every AUV is regrouped, so an old holder's are still as they were.
void Knowledge::Regroup(int auv, int holder) {
  const int old = std::exchange(holders_[auv], holder);
  if (holder != auv || old == auv) return;
  maps_[auv] = maps_[old];
  for (int peer = 0; peer < auvs_; ++peer) count(auv, peer).applied = count(old, peer).applied;
}

void Knowledge::CatchUp(int holder, const Maps& truth) {
  for (int source = 0; source < auvs_; ++source) {
    Count& mine = count(holder, source);
    for (; mine.applied < std::min<int>(mine.known, step_); ++mine.applied) {
      const Sweep* sweep = &sweeps_[source];
      if (sweep->step != mine.applied) {
        MakeSweep(rules_.config, rules_.layout, truth, ping(source, mine.applied), mine.applied,
                  scratch_.sweep);
        sweep = &scratch_.sweep;
      }
      maps_[holder].Apply(*sweep);
    }
  }
}

const Maps& Knowledge::CurrentMaps(int auv) const {
  scratch_.maps = maps_before_ping(auv);
  for (int peer = 0; peer < auvs_; ++peer) {
    if (count(auv, peer).known > step_) scratch_.maps.Apply(sweeps_[peer]);
  }
  return scratch_.maps;
}

}  // namespace shoal::search
