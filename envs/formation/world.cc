#include "envs/formation/world.h"

#include <cmath>
#include <numeric>
#include <set>

namespace shoal::formation {
namespace {

// Each in the order of DescribeOutputs.
enum FieldId { kObservationId, kMaskId, kStateId, kFleetId, kMapId };
enum Component { kTime, kCollision, kBonus, kComponents };
enum MetricId { kSuccess, kMakespan, kSumOfCosts, kCollisions, kStretch, kArrived };

// Adds the features `x` and `y`, after `prefix`.
void AddPoint(Field& field, const std::string& prefix, const Grid& map, bool is_offset,
              const std::string& help, const std::vector<int>& shape = {}) {
  for (const auto& [axis, side] : {std::pair("x", map.width()), std::pair("y", map.height())}) {
    const auto last = static_cast<float>(side - 1);
    field.Add({prefix + axis, "cells", is_offset ? -last : 0, last, help, shape});
  }
}

void AddFleet(Field& field, const Course& course) {
  const Grid& map = course.layout.map;
  AddPoint(field, "", map, false, "Each UAV's cell.", {course.config.uavs});
  AddPoint(field, "goal_", map, false, "Each UAV's goal.", {course.config.uavs});
  field.Add({"step", "steps", 0, static_cast<float>(course.max_steps), "Steps taken so far."});
}

void AddWalls(Field& field, const Grid& map) {
  field.Add({"walls", "", 0, 1, "1 for a wall, as [y][x].", {map.height(), map.width()}});
}

void DrawWalls(const Grid& map, Scene& scene) {
  const auto box = [&](Shape::Role role, const char* legend, Point first, Point last) {
    const ScenePoint low = {first.x - 0.5F, first.y - 0.5F};
    const ScenePoint high = {last.x + 0.5F, last.y + 0.5F};
    scene.shapes.push_back(
        {Shape::Kind::kPolygon, role, legend, {low, {high.x, low.y}, high, {low.x, high.y}}});
  };
  box(Shape::Role::kBoundary, "edge", {0, 0}, {map.width() - 1, map.height() - 1});
  for (int y = 0; y < map.height(); ++y) {
    for (int x = 0; x < map.width(); ++x) {
      const int first = x;
      while (x < map.width() && map.IsWall(map.Cell({x, y}))) ++x;
      if (x > first) box(Shape::Role::kObstacle, "wall", {first, y}, {x - 1, y});
    }
  }
}

}  // namespace

void DescribeOutputs(const Course& course, Spec& spec) {
  const Grid& map = course.layout.map;
  Field observation = {std::string(kObservation), "What one UAV knows."};
  observation.Add({"window",
                   "",
                   -1,
                   1,
                   "The cells around it, as [y][x] with itself at [2][2]: -1 for a wall or the "
                   "edge, 0 if free, 1 for a UAV.",
                   {kWindow, kWindow}});
  AddPoint(observation, "", map, false, "Its cell.");
  AddPoint(observation, "goal_d", map, true, "From it to its goal.");

  Field state = {std::string(kState), "The fleet, and the walls too if they differ by episode.",
                 /*per_agent=*/false, /*privileged=*/true};
  AddFleet(state, course);
  if (course.varies && course.config.draws_walls()) AddWalls(state, map);
  Field fleet = {std::string(kFleetField), "What a central planner knows of the whole fleet.",
                 /*per_agent=*/false};
  AddFleet(fleet, course);
  Field walls = {std::string(kMapField), "The whole map.", /*per_agent=*/false};
  AddWalls(walls, map);

  spec.fields = {observation, ActionMaskField(spec.actions), state, fleet, walls};
  spec.reward_components = {"time", "collision", "bonus"};
  spec.metrics = {
      {"success", "", "Whether every UAV stood on its goal at once.", /*is_rate=*/true},
      {"makespan", "steps", "When the last UAV arrived. Successes only."},
      {"sum_of_costs", "steps", "The sum of the UAVs' last arrival times. Successes only."},
      {"collisions", "", "Moves that another UAV blocked."},
      {"stretch", "", "The makespan over the longest single shortest path. Successes only."},
      {"arrived", "", "The share of the UAVs that stand on their goals."}};
}

Workspace::Workspace(const Course& course)
    : traffic(course.layout.map, course.config.uavs), targets(course.config.uavs) {
  if (course.varies) surveyor.emplace(course);
}

World::World(const Course& course, std::shared_ptr<Workspace> workspace)
    : course_(course),
      workspace_(std::move(workspace)),
      layout_(course.layout),
      busy_until_(course.config.uavs) {
  Reset(0);
}

void World::Mark(Tile tile) {
  for (const int cell : cells_) layout_.map[cell] = tile;
}

int World::CountArrived() const {
  int count = 0;
  for (int uav = 0; uav < uavs(); ++uav) count += cells_[uav] == layout_.goals[uav];
  return count;
}

void World::Reset(uint64_t seed) {
  Mark(Tile::kFree);
  seed_ = seed;
  if (course_.varies) workspace_->surveyor->Draw(seed, layout_);
  cells_ = layout_.starts;
  Mark(Tile::kUav);
  std::ranges::fill(busy_until_, 0);
  steps_ = 0;
  collisions_ = 0;
}

Ending World::Step(const WorldStep& step) {
  const std::span<int> targets = workspace_->targets;
  for (int uav = 0; uav < uavs(); ++uav) {
    const int next = layout_.map.Next(cells_[uav], static_cast<int>(step.actions[uav]));
    targets[uav] = layout_.map.IsWall(next) ? cells_[uav] : next;
  }
  const std::span<const uint8_t> blocked = workspace_->traffic.Resolve(cells_, targets);

  ++steps_;
  Mark(Tile::kFree);
  for (int uav = 0; uav < uavs(); ++uav) {
    const int next = blocked[uav] ? cells_[uav] : targets[uav];
    if (next != layout_.goals[uav] || next != cells_[uav]) busy_until_[uav] = steps_;
    cells_[uav] = next;
    collisions_ += blocked[uav];
  }
  Mark(Tile::kUav);

  const Config& config = course_.config;
  const bool done = cells_ == layout_.goals;
  for (int uav = 0; uav < uavs(); ++uav) {
    float* const parts = &step.components[uav * kComponents];
    if (config.reward == Reward::kTeam) {
      parts[done ? kBonus : kTime] = done ? config.team_bonus : -1;
    } else {
      if (busy_until_[uav] == steps_) parts[kTime] = -1;
      if (blocked[uav]) parts[kCollision] = -config.collision_penalty;
    }
    step.rewards[uav] = parts[kTime] + parts[kCollision] + parts[kBonus];
  }
  if (done) return Ending::kTerminated;
  return steps_ >= course_.max_steps ? Ending::kTruncated : Ending::kRunning;
}

void World::ObserveUav(int uav, std::span<float> out) const {
  const Grid& map = layout_.map;
  // Eight tiles convert in one instruction. The next row, or what follows the window, overwrites
  // the three too many.
  constexpr int kLanes = 8;
  const Tile* row = &map[cells_[uav] - kSight * map.stride() - kSight];
  for (int y = 0; y < kWindow; ++y, row += map.stride()) {
    for (int x = 0; x < kLanes; ++x) out[y * kWindow + x] = static_cast<float>(row[x]);
  }
  const Point here = map.Where(cells_[uav]);
  const Point goal = map.Where(layout_.goals[uav]);
  float* next = &out[kWindow * kWindow];
  next[0] = here.x;
  next[1] = here.y;
  next[2] = goal.x - here.x;
  next[3] = goal.y - here.y;
}

std::span<float> World::ObserveFleet(std::span<float> out) const {
  for (const std::vector<int>* cells : {&cells_, &layout_.goals}) {
    for (int uav = 0; uav < uavs(); ++uav) {
      const Point point = layout_.map.Where((*cells)[uav]);
      out[uav] = point.x;
      out[uavs() + uav] = point.y;
    }
    out = out.subspan(2 * uavs());
  }
  out[0] = steps_;
  return out.subspan(1);
}

void World::Observe(int field, int agent, std::span<float> out) const {
  if (field == kObservationId) return ObserveUav(agent, out);
  if (field == kMaskId) {
    for (int move = 0; move < kMoves; ++move) {
      out[move] = static_cast<float>(!layout_.map.IsWall(layout_.map.Next(cells_[agent], move)));
    }
    return;
  }
  if (field != kMapId) out = ObserveFleet(out);
  if (!out.empty()) layout_.map.WriteWalls(out);
}

void World::Measure(std::span<float> metrics) {
  const int arrived = CountArrived();
  std::ranges::fill(metrics.first(kArrived), NAN);
  metrics[kSuccess] = arrived == uavs() ? 1 : 0;
  metrics[kCollisions] = collisions_;
  metrics[kArrived] = static_cast<float>(arrived) / uavs();
  if (arrived != uavs()) return;
  const int bound = course_.varies ? workspace_->surveyor->Bound(layout_) : course_.bound;
  metrics[kMakespan] = std::ranges::max(busy_until_);
  metrics[kSumOfCosts] = std::accumulate(busy_until_.begin(), busy_until_.end(), 0);
  metrics[kStretch] = std::max(metrics[kMakespan], 1.0F) / std::max(bound, 1);
}

void World::Draw(Scene& scene) const {
  const Grid& map = layout_.map;
  scene.unit = "cells";
  scene.low = {-1, -1};
  scene.high = {static_cast<float>(map.width()), static_cast<float>(map.height())};
  DrawWalls(map, scene);
  const auto centre = [&](int cell) {
    const Point point = map.Where(cell);
    return ScenePoint{static_cast<float>(point.x), static_cast<float>(point.y)};
  };
  for (int uav = 0; uav < uavs(); ++uav) {
    scene.shapes.push_back({.role = Shape::Role::kGoal,
                            .legend = "goal",
                            .points = {centre(layout_.goals[uav])},
                            .agent = uav});
  }
  for (int uav = 0; uav < uavs(); ++uav) {
    const ScenePoint here = centre(cells_[uav]);
    const ScenePoint goal = centre(layout_.goals[uav]);
    scene.shapes.push_back({.kind = Shape::Kind::kVehicle,
                            .legend = "UAV",
                            .points = {here},
                            .radius = 0.4F,
                            .heading = std::atan2(goal.y - here.y, goal.x - here.x),
                            .team = 0,
                            .agent = uav});
  }
  scene.readouts = {{"arrived", static_cast<float>(CountArrived())},
                    {"collisions", static_cast<float>(collisions_)}};
}

// The layout follows from the seed, so a snapshot does not grow with the map.
void World::Transfer(Archive& archive) {
  archive(seed_);
  if (archive.loading()) Reset(seed_);
  archive.Index(steps_, course_.max_steps + 1);
  archive.Index(collisions_, int64_t{steps_} * uavs() + 1);
  for (int& step : busy_until_) archive.Index(step, steps_ + 1);

  std::vector<int> cells = cells_;
  for (int& cell : cells) {
    archive.Index(cell, layout_.map.size());
    archive.Require(!layout_.map.IsWall(cell));
  }
  if (!archive.loading()) return;
  archive.Require(std::set(cells.begin(), cells.end()).size() == cells.size());
  if (!archive.ok()) return;
  Mark(Tile::kFree);
  cells_ = cells;
  Mark(Tile::kUav);
}

}  // namespace shoal::formation
