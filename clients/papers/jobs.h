// Runs `shoal` commands as child processes, several at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "envs/core/status.h"

namespace shoal {

struct Job {
  std::string command;  // What follows `shoal`, in words that hold no spaces.
  // Gets what the command printed, if it succeeded. One job's is called at a time.
  std::function<absl::Status(const std::string& output)> done;
};

// Starts them in order. After a failure, or once Interrupted() is true, it starts no more and stops
// those that run, which lets a training run save.
absl::Status RunJobs(const std::vector<Job>& jobs, int at_once);

}  // namespace shoal
