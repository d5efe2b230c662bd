#include "tests/clients/processes.h"

#include <cstdlib>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"

namespace shoal {

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "shoal-test-XXXXXX";
  CHECK(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::unique_ptr<Subprocess> User::Start(const std::string& line, bool errors) const {
  std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  words.insert(words.begin(), programs / "shoal");
  return Subprocess::Start(words, {.environment = {{"XDG_STATE_HOME", home / "state"},
                                                   {"SHOAL_SERVER", server},
                                                   {"SHOAL_KEY", ""},
                                                   {"SHOAL_CREDENTIALS", ""},
                                                   {"SHOAL_TOKEN", ""}},
                                   .output = SubprocessOptions::Output::kPipe,
                                   .pipe_errors = errors})
      .value();
}

Finish User::Run(const std::string& line, bool errors) const {
  return ReadToEnd(*Start(line, errors));
}

std::unique_ptr<Subprocess> User::Serve(const std::string& flags, const std::string& listen) {
  std::unique_ptr<Subprocess> process = Start("serve --listen " + listen + " " + flags);
  const std::string line = process->ReadLine().value_or("");
  CHECK(line.starts_with("listening on 127.0.0.1:")) << line;
  server = line.substr(line.rfind(' ') + 1);
  return process;
}

bool ReadUntil(const Subprocess& process, std::string_view text) {
  while (const auto line = process.ReadLine()) {
    if (line->find(text) != std::string::npos) return true;
  }
  return false;
}

Finish ReadToEnd(Subprocess& process) {
  std::string text;
  while (const auto line = process.ReadLine()) text += *line + "\n";
  return {process.Wait(), text};
}

Json RunJson(const User& user, const std::string& line) {
  const Finish finish = user.Run(line + " --json", /*errors=*/false);
  EXPECT_EQ(finish.status, 0) << line;
  return Json::parse(finish.text);
}

testing::AssertionResult Exits(const User& user, const std::string& line, int status,
                               std::string_view text) {
  const Finish finish = user.Run(line);
  if (finish.status == status && finish.text.find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit status " << finish.status << ": " << finish.text;
}

std::string AlwaysRules(const std::string& action) {
  return "version: 1\ninputs:\n  staying_power:\n    terms:\n      any: rising(-2, -1)\n"
         "nodes:\n  act:\n    rules:\n      - IF staying_power IS any THEN " +
         action + "\n";
}

}  // namespace shoal
