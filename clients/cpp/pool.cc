#include "clients/cpp/pool.h"

#include <algorithm>

#include "clients/cpp/pool_part.h"

namespace shoal {
namespace {

// gRPC moves the most bytes a second with messages of about this size.
constexpr size_t kBytesPerPart = 1 << 20;
// From this many worlds on, overlapping two parts gains more than the second round trip costs.
constexpr int kWorldsWorthSplitting = 128;
// From this many, four keep the server busy while the caller is held up with one.
constexpr int kWorldsWorthFourParts = 1024;
constexpr int kMaxParts = 128;

absl::StatusOr<int> CountParts(const PoolPlan& plan, const Spec& spec, int servers) {
  if (plan.parts > 0) return std::min(plan.parts, plan.worlds);
  size_t floats = 0;
  for (const SeatRequest& request : plan.seats) {
    ABSL_ASSIGN_OR_RETURN(const Seat seat, spec.ParseSeat(request.seat));
    floats += seat.size();
    for (const std::string& name : request.fields) {
      ABSL_ASSIGN_OR_RETURN(const int field, spec.FieldIndex(name));
      floats += spec.fields[field].PerWorld(seat.size());
    }
  }
  const size_t by_size = (plan.worlds * floats * sizeof(float) + kBytesPerPart - 1) / kBytesPerPart;
  const int worlds = plan.worlds / servers;
  const int least = worlds >= kWorldsWorthFourParts ? 4 : worlds >= kWorldsWorthSplitting ? 2 : 1;
  const int each = std::clamp<int>((by_size + servers - 1) / servers, least, kMaxParts);
  return std::min(each * servers, plan.worlds);
}

}  // namespace

Pool::Pool() = default;
Pool::~Pool() = default;

absl::Status Pool::SetSpec(Spec spec, const std::vector<SeatRequest>& seats) {
  spec_ = std::move(spec);
  for (const SeatRequest& seat : seats) {
    ABSL_ASSIGN_OR_RETURN(seats_.emplace_back(), spec_.ParseSeat(seat.seat));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Pool>> Pool::Open(Client& client, const PoolPlan& plan) {
  if (plan.worlds < 1) return Invalid("worlds is %d; there must be at least 1", plan.worlds);
  std::unique_ptr<Pool> pool(new Pool);
  pool->worlds_ = plan.worlds;
  ABSL_ASSIGN_OR_RETURN(Description description, client.Describe(plan.task));
  ABSL_RETURN_IF_ERROR(pool->SetSpec(std::move(description.spec), plan.seats));
  ABSL_ASSIGN_OR_RETURN(const int parts,
                        CountParts(plan, pool->spec_, std::ssize(client.connections())));
  // Parts end on whole SIMD vectors of worlds where they are large enough.
  const int64_t unit = plan.worlds / parts >= 64 ? 16 : 1;
  const auto first_of = [&](int64_t part) {
    return static_cast<int>(part == parts ? plan.worlds : plan.worlds * part / parts / unit * unit);
  };
  for (int i = 0; i < parts; ++i) {
    Part& part = *pool->parts_.emplace_back(std::make_unique<Part>(*pool, client));
    ABSL_RETURN_IF_ERROR(part.Open(plan, i, first_of(i), first_of(i + 1) - first_of(i)));
  }
  return pool;
}

absl::StatusOr<std::unique_ptr<Pool>> Pool::Join(Client& client, const JoinPlan& plan) {
  std::unique_ptr<Pool> pool(new Pool);
  Part& part = *pool->parts_.emplace_back(std::make_unique<Part>(*pool, client));
  ABSL_ASSIGN_OR_RETURN(const v1::ArenaInfo arena, part.Share(plan));
  pool->worlds_ = arena.worlds();
  ABSL_RETURN_IF_ERROR(pool->SetSpec(FromProto(arena.spec()), plan.seats));
  return pool;
}

absl::StatusOr<Batch*> Pool::Receive(int part) { return parts_[part]->Receive(); }

absl::Status Pool::Send(int part) { return parts_[part]->Send(); }

absl::StatusOr<std::vector<std::string>> Pool::Snapshot() {
  std::vector<std::string> snapshots;
  for (const auto& part : parts_) ABSL_RETURN_IF_ERROR(part->Snapshot(snapshots));
  return snapshots;
}

absl::Status Pool::Restore(const std::vector<std::string>& snapshots) {
  if (std::ssize(snapshots) != worlds_) {
    return Invalid("there are %d snapshots for %d worlds", snapshots.size(), worlds_);
  }
  for (const auto& part : parts_) ABSL_RETURN_IF_ERROR(part->Restore(snapshots));
  return absl::OkStatus();
}

uint64_t Pool::bytes_moved() const {
  uint64_t bytes = 0;
  for (const auto& part : parts_) bytes += part->bytes_moved();
  return bytes;
}

}  // namespace shoal
