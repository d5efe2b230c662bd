#include "server/worker_pool.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

namespace shoal {
namespace {

// How long a step keeps a worker to itself. Ordinary steps are over by then.
constexpr auto kTimeSlice = std::chrono::milliseconds(5);

// What this thread is doing.
struct Shift {
  ClientId client = 0;
  int depth = 0;  // The tasks on its stack; 0 on a thread that is no worker.
};
thread_local Shift shift;
thread_local int worker_number = 0;
thread_local bool has_helped = false;  // Its last task was a share of another worker's step.

// Waking a core that has gone to sleep takes about this long, which is much of a quick step. So
// workers that share a step wait for each other awake at first. Other waits do not: on a busy
// machine, a thread that sleeps gets its core back sooner than one that yields.
void LingerUntil(absl::FunctionRef<bool()> ready) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (!ready() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace

WorkerPool::WorkerPool(int threads) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, i] {
      worker_number = i;
      Work();
    });
  }
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void WorkerPool::Run(ClientId client, std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    const auto queue = std::ranges::find(queues_, client, &Queue::client);
    (queue != queues_.end() ? *queue : queues_.emplace_back(client))
        .tasks.push_back(std::move(task));
    ++queued_;
  }
  wake_.notify_one();
}

void WorkerPool::RunNext(std::list<Queue>::iterator queue, std::unique_lock<std::mutex>& lock) {
  std::function<void()> task = std::move(queue->tasks.front());
  queue->tasks.pop_front();
  --queued_;
  const Shift outer = std::exchange(shift, {queue->client, shift.depth + 1});
  if (queue->tasks.empty()) {
    queues_.erase(queue);
  } else {
    queues_.splice(queues_.end(), queues_, queue);
  }
  lock.unlock();
  task();
  task = nullptr;
  lock.lock();
  shift = outer;
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_;
    if (std::exchange(has_helped, false) && queues_.empty()) {
      lock.unlock();
      LingerUntil([this] { return queued_ > 0; });
      lock.lock();
    }
    wake_.wait(lock, [this] { return stopping_ || !queues_.empty(); });
    --idle_;
    if (queues_.empty()) return;
    RunNext(queues_.begin(), lock);
  }
}

// A task that was let in lets no further one in, which bounds the stack.
void WorkerPool::LetOthersIn() {
  if (shift.depth != 1 || queued_ == 0) return;
  std::unique_lock lock(mutex_);
  const auto other = std::ranges::find_if(
      queues_, [](const Queue& queue) { return queue.client != shift.client; });
  if (idle_ == 0 && other != queues_.end()) RunNext(other, lock);
}

void WorkerPool::ParallelFor(int count, absl::FunctionRef<void(int)> body) {
  if (count == 1 || shift.depth == 0) {
    for (int i = 0; i < count; ++i) body(i);
    return;
  }
  // Each worker begins with the same share every time, which is thus still in its core's cache, and
  // then takes from the others'. One that starts late finds nothing left, and touches only this.
  struct Progress {
    struct alignas(64) Share {
      std::atomic<int> taken = 0;
    };
    explicit Progress(int workers) : shares(workers) {}
    std::vector<Share> shares;
    std::atomic<int> done = 0;
  };
  const int shares = std::min<int>(count, threads_.size());
  const auto progress = std::make_shared<Progress>(shares);
  const auto help = [this, progress, shares, count, body] {
    auto polite_at = std::chrono::steady_clock::now() + kTimeSlice;
    // Seldom, since the count's cache line would pass between the cores.
    const auto report = [&](int done) {
      if (done > 0 && progress->done.fetch_add(done) + done == count) progress->done.notify_one();
    };
    int done = 0;
    for (int turn = 0; turn < shares; ++turn) {
      const int64_t share = (worker_number + turn) % shares;
      const int first = count * share / shares;
      const int end = count * (share + 1) / shares;
      std::atomic<int>& taken = progress->shares[share].taken;
      for (int i = first + taken++; i < end; i = first + taken++) {
        body(i);
        ++done;
        if (std::chrono::steady_clock::now() < polite_at) continue;
        report(std::exchange(done, 0));
        LetOthersIn();
        polite_at = std::chrono::steady_clock::now() + kTimeSlice;
      }
    }
    report(done);
  };
  std::unique_lock lock(mutex_);
  const int helpers = std::min(count - 1, idle_ - queued_);
  lock.unlock();
  for (int i = 0; i < helpers; ++i) {
    Run(shift.client, [help] {
      help();
      has_helped = true;
    });
  }
  help();
  LingerUntil([&] { return progress->done == count; });
  for (int done = progress->done; done < count; done = progress->done) progress->done.wait(done);
}

void Strand::Post(Weight weight, std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (std::exchange(busy_, true)) return;
  }
  if (weight == Weight::kLight) return Drain();
  workers_.Run(client_, [this] { Drain(); });
}

// Runs one task. Any that queued meanwhile go to the back of the workers' queue, so that a busy
// arena neither holds up a gRPC thread nor starves other arenas.
void Strand::Drain() {
  std::function<void()> task;
  {
    const std::scoped_lock lock(mutex_);
    task = std::move(tasks_.front());
    tasks_.pop_front();
  }
  task();
  {
    const std::scoped_lock lock(mutex_);
    busy_ = !tasks_.empty();
    if (!busy_) return;
  }
  workers_.Run(client_, [this] { Drain(); });
}

}  // namespace shoal
