// What this process was given to run with, and how it ends.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace shoal {

// An environment variable. Empty if it is not set.
std::string Environment(const char* name);

// The cores that this process may run on.
int UsableCores();

// 0 on success, 2 on the user's mistake, 130 after Ctrl-C, and 1 on a fault.
int ExitStatus(const absl::Status& status);

}  // namespace shoal
