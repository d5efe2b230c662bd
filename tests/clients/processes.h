// Real Shoal programs, for tests.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "clients/cli/output.h"
#include "clients/cpp/files.h"
#include "clients/cpp/subprocess.h"
#include "gtest/gtest.h"

namespace shoal {

// A new folder that goes with the object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

struct Finish {
  int status;
  std::string text;
};

// A user with a home of their own, so that tests keep no keys in the real one.
class User {
 public:
  // Starts `shoal` with the words of `line`. Its output is piped, with its errors if `errors`.
  std::unique_ptr<Subprocess> Start(const std::string& line, bool errors = true) const;
  Finish Run(const std::string& line, bool errors = true) const;
  // Starts `shoal serve`, by default on a free port, and makes it this user's server.
  std::unique_ptr<Subprocess> Serve(const std::string& flags = "",
                                    const std::string& listen = "127.0.0.1:0");

  TemporaryFolder home;
  std::string server;
  std::filesystem::path programs = ProgramFolder();
};

// Reads lines until one holds `text`. False if the output ends first.
bool ReadUntil(const Subprocess& process, std::string_view text);
Finish ReadToEnd(Subprocess& process);

// Runs the command with --json, and expects it to succeed.
Json RunJson(const User& user, const std::string& line);
testing::AssertionResult Exits(const User& user, const std::string& line, int status,
                               std::string_view text);

// A rule file for islands that always chooses `action`.
std::string AlwaysRules(const std::string& action);

}  // namespace shoal
