// Turns a class that simulates one world into a Slice.
#pragma once

#include <vector>

#include "envs/core/scenario.h"

namespace shoal {

// One world's rows of StepBuffers.
struct WorldStep {
  std::span<const float> actions;  // [agent][part]
  std::span<float> rewards;        // [agent]
  std::span<float> components;     // [agent][component]
};

// `World` has these methods, with the contracts of Slice:
//
//   void Reset(uint64_t seed);
//   Ending Step(const WorldStep& step);
//   void Observe(int field, int agent, std::span<float> out);  // agent is -1 for a world's field
//   void Measure(std::span<float> metrics);
//   void Draw(Scene& scene);
//   void Transfer(Archive& archive);
//
// A large batch outgrows the cache. If `World` has `void Prefetch(int ahead) const`, that is called
// when its step is 2 worlds ahead, and again when it is 1, so that it can follow a pointer each
// time.
template <typename World>
class SliceOf final : public Slice {
 public:
  // Makes each world from `args`. `spec` must outlive the slice.
  template <typename... Args>
  SliceOf(const Spec& spec, int worlds, const Args&... args) : spec_(spec) {
    worlds_.reserve(worlds);
    for (int i = 0; i < worlds; ++i) worlds_.emplace_back(args...);
  }

  void Reset(std::span<const int> worlds, std::span<const uint64_t> seeds) override {
    for (size_t i = 0; i < worlds.size(); ++i) worlds_[worlds[i]].Reset(seeds[i]);
  }

  void Step(std::span<const int> worlds, const StepBuffers& buffers) override {
    const size_t agents = spec_.agents();
    const size_t actions = agents * spec_.action_width();
    const size_t components = agents * spec_.reward_components.size();
    for (size_t i = 0; i < worlds.size(); ++i) {
      if constexpr (requires { worlds_[0].Prefetch(1); }) {
        for (const int ahead : {2, 1}) {
          if (i + ahead < worlds.size()) worlds_[worlds[i + ahead]].Prefetch(ahead);
        }
      }
      const int world = worlds[i];
      buffers.endings[world] =
          worlds_[world].Step({buffers.actions.subspan(world * actions, actions),
                               buffers.rewards.subspan(world * agents, agents),
                               buffers.components.subspan(world * components, components)});
    }
  }

  void Observe(int field, std::span<const int> worlds, std::span<const int> agents,
               std::span<float> out) override {
    static constexpr int kWholeWorld[] = {-1};
    if (!spec_.fields[field].per_agent) agents = kWholeWorld;
    const size_t width = spec_.fields[field].width;
    for (const int world : worlds) {
      size_t row = world * agents.size();
      for (const int agent : agents) {
        worlds_[world].Observe(field, agent, out.subspan(row++ * width, width));
      }
    }
  }

  void Measure(int world, std::span<float> metrics) override { worlds_[world].Measure(metrics); }
  void Draw(int world, Scene& scene) override { worlds_[world].Draw(scene); }
  void Transfer(int world, Archive& archive) override { worlds_[world].Transfer(archive); }

 private:
  const Spec& spec_;
  std::vector<World> worlds_;
};

}  // namespace shoal
