// shoal reproduce, at the effort that only tries it.
#include <csignal>

#include "clients/papers/report.h"
#include "envs/core/files.h"
#include "tests/clients/processes.h"
#include "tests/support/matchers.h"

namespace shoal {
namespace {

namespace fs = std::filesystem;

TEST(Report, CellsShowIntervalsAndTheRunsThatFailed) {
  EXPECT_EQ(Percent({{0.9971, 0.9912, 1.003, 3}}).text, "99.7% (99.1 to 100.0)");
  EXPECT_EQ(Number({{-1234.6, -1234567, 100, 3}}).text, "-1,235 (-1,234,567 to 100)");
  EXPECT_EQ(Number({{12.34, NAN, NAN, 1}}, 1).text, "12.3");
  EXPECT_EQ(Number({}).text, "none");
  EXPECT_EQ(Passed({.runs = {1, 0.9, NAN, 1}}, 1).text, "2 of 4");
  EXPECT_EQ(Median({.runs = {30, NAN, 10, 20}}).text, "25 (10 to 30); none in 1 of 4");
  EXPECT_EQ(Median({.runs = {NAN, 10}}).text, "none in 1 of 2 runs");
}

class EveryPaper : public testing::TestWithParam<std::pair<const char*, int>> {};

TEST_P(EveryPaper, WritesItsTablesAndFigures) {
  const User user;
  const auto [paper, figures] = GetParam();
  const fs::path out = user.home / "a[1]";
  const Json result =
      RunJson(user, absl::StrFormat("reproduce %s --effort smoke --out %s", paper, out));
  const std::string report = ReadFile(out / "report.md").value();
  const std::string csv = ReadFile(out / "results.csv").value();
  ASSERT_FALSE(result["tables"].empty());
  for (const auto& [title, rows] : result["tables"].items()) {
    EXPECT_TRUE(report.find("## " + title) != report.npos && csv.find(title) != csv.npos) << title;
  }
  int found = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(out / "figures")) {
    ++found;
    EXPECT_NE(report.find("(figures/" + file.path().filename().string()), report.npos);
    EXPECT_TRUE(ReadFile(file).value().starts_with("<svg")) << file;
  }
  EXPECT_EQ(found, figures);
}

INSTANTIATE_TEST_SUITE_P(Reproduce, EveryPaper,
                         testing::Values(std::pair("search", 7), std::pair("swarm", 6),
                                         std::pair("intent", 4), std::pair("formation", 1)),
                         [](const auto& info) { return info.param.first; });

TEST(Reproduce, GoesOnAfterCtrlCAndAgreesWithCompare) {
  const User user;
  const std::string out = user.home / "out";
  const std::string line = "reproduce islands --effort smoke --seeds 2 --out " + out;
  EXPECT_TRUE(Exits(user, line + " --resume", 2, "holds no study"));
  const auto first = user.Start(line + " --jobs 1");
  ASSERT_TRUE(ReadUntil(*first, "trained runs/shoal-tree/seed-1"));
  first->Signal(SIGINT);
  EXPECT_EQ(ReadToEnd(*first).status, 130);
  const auto written = fs::last_write_time(out + "/runs/shoal-tree/seed-1/policy.yaml");

  EXPECT_TRUE(Exits(user, line, 2, "add --resume"));
  EXPECT_TRUE(Exits(user, "reproduce islands --resume --out " + out, 2, "holds another study"));
  const Json cell = RunJson(user, line + " --resume")["tables"].front()["duel-3"]["Shoal's tree"];
  EXPECT_EQ(fs::last_write_time(out + "/runs/shoal-tree/seed-1/policy.yaml"), written);
  const Json compared = RunJson(
      user, "compare islands --preset duel-3 --episodes 4 tree=" + out + "/runs/shoal-tree/*");
  EXPECT_EQ(cell["value"], compared["controllers"][0]["metrics"]["red_win"]["mean"]);
  EXPECT_EQ(cell["count"], 2);
}

TEST(Reproduce, NamesMistakesAndTouchesNothing) {
  const User user;
  ASSERT_OK(WriteFile(user.home / "report.md", "mine"));
  EXPECT_TRUE(Exits(user, "reproduce swarm --out " + user.home / "", 2, "is not empty"));
  EXPECT_EQ(ReadFile(user.home / "report.md").value(), "mine");
  const std::string out = " --out " + user.home / "new";
  EXPECT_TRUE(Exits(user, "reproduce serch" + out, 2, "did you mean \"search\""));
  EXPECT_TRUE(Exits(user, "reproduce search --effort huge" + out, 2, "smoke, short, full"));
  EXPECT_FALSE(fs::exists(user.home / "new"));
}

}  // namespace
}  // namespace shoal
