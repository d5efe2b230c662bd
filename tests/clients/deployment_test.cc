// Credentials, users' shares, metrics and the loss of servers, with real processes on loopback.
#include <csignal>
#include <thread>

#include "clients/cpp/controller_files.h"
#include "clients/cpp/pool.h"
#include "envs/core/files.h"
#include "tests/clients/processes.h"
#include "tests/support/matchers.h"

namespace shoal {
namespace {

// A server reads its users once a second.
testing::AssertionResult SoonExits(const User& user, const std::string& line, int status,
                                   std::string_view text) {
  for (int tries = 0; tries < 100 && !Exits(user, line, status, text); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  return Exits(user, line, status, text);
}

TEST(ServersImage, SaysWhatTrainingLacks) {
  User user;
  user.programs = user.home / "bin";
  std::filesystem::create_directory(user.programs);
  for (const char* name : {"shoal", "shoal-server"}) {
    std::filesystem::copy(ProgramFolder() / name, user.programs);
  }
  EXPECT_TRUE(Exits(user, "eval search --episodes 1", 0, "success"));
  for (const char* line : {"train qmix --describe", "demo",
                           "eval search --seat learners/pretrained/search/qmix.safetensors"}) {
    EXPECT_TRUE(Exits(user, line, 2, "need shoal-train, which is not installed"));
  }
}

class Protected : public testing::Test {
 protected:
  User user;
  std::string secrets = " --secrets " + user.home / "secrets";
  std::string as_operator = " --credentials " + user.home / "secrets/operator";
  std::unique_ptr<Subprocess> server = user.Serve(secrets);
};

TEST_F(Protected, OnlyTheRightAuthorityAndTokenGetIn) {
  EXPECT_TRUE(Exits(user, "eval search --episodes 2" + as_operator, 0, "success"));
  EXPECT_TRUE(Exits(user, "list", 1, "--credentials"));

  std::filesystem::copy(user.home / "secrets/operator", user.home / "guess");
  ASSERT_OK(WriteFile(user.home / "guess/token", "wrong\r\n"));
  const std::string guess = " --credentials " + user.home / "guess";
  EXPECT_TRUE(Exits(user, "list" + guess, 2, "does not know that token"));
  EXPECT_TRUE(Exits(user, "health" + guess, 0, "serving"));

  ASSERT_TRUE(Exits(user, "token init --secrets " + user.home / "other", 0, "other/operator"));
  EXPECT_TRUE(Exits(user, "list --credentials " + user.home / "other/operator", 2, "certificate"));
}

TEST_F(Protected, SecretsOutlastARestartAndStayOutOfTheLog) {
  ASSERT_TRUE(Exits(user, "arena create duel islands" + as_operator, 0, "duel"));
  server->Signal(SIGTERM);
  const Finish finish = ReadToEnd(*server);
  EXPECT_EQ(finish.status, 0);
  EXPECT_NE(finish.text.find("arena \"duel\" made with 1 worlds"), std::string::npos)
      << finish.text;
  for (const char* name : {"secrets/operator/token", "secrets/operator/key", "secrets/ca.key"}) {
    EXPECT_EQ(finish.text.find(ReadFile(user.home / name).value()), std::string::npos);
    EXPECT_EQ(std::filesystem::status(user.home / name).permissions(),
              std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  }
  std::filesystem::copy(user.home / "secrets/operator", user.home / "kept");
  server = user.Serve(secrets);
  EXPECT_TRUE(Exits(user, "list --credentials " + user.home / "kept", 0, "search-v1"));
}

TEST_F(Protected, AUserIsHeldToTheirShareUntilRevoked) {
  ASSERT_TRUE(
      Exits(user, "token add lab-a --max-arenas 2 --max-memory-mib 8" + secrets, 0, "lab-a"));
  EXPECT_TRUE(Exits(user, "token add ../up" + secrets, 2, "letters"));
  std::filesystem::copy(user.home / "secrets/users/lab-a", user.home / "lab-a");
  const std::string as_lab = " --credentials " + user.home / "lab-a";
  ASSERT_TRUE(SoonExits(user, "list" + as_lab, 0, "search-v1"));
  EXPECT_TRUE(Exits(user, "arena create a search --worlds 4000" + as_lab, 2,
                    "user lab-a has 8 of its 8 MiB"));
  EXPECT_TRUE(Exits(user, "arena create a search" + as_lab, 0, ""));
  EXPECT_TRUE(Exits(user, "arena create b search" + as_lab, 0, ""));
  EXPECT_TRUE(Exits(user, "arena create c search" + as_lab, 2, "limit of 2 arenas"));
  EXPECT_TRUE(Exits(user, "arena create c search --worlds 4000" + as_operator, 0, ""));

  const auto attached = user.Start("attach a auvs random" + as_lab);
  ASSERT_TRUE(ReadUntil(*attached, "seats:"));
  ASSERT_TRUE(Exits(user, "token revoke lab-a" + secrets, 0, ""));
  EXPECT_TRUE(ReadUntil(*attached, "revoked"));
  EXPECT_TRUE(Exits(user, "list" + as_lab, 2, "does not know that token"));
  EXPECT_TRUE(Exits(user, "arena delete a" + as_operator, 0, ""));
}

// Plays `lawnmower`, and calls `fault` once, part of the way through.
ControllerSource Saboteur(const std::function<void()>& fault) {
  struct Wrapper final : Controller {
    std::vector<std::string> Fields() const override { return inner->Fields(); }
    void Begin(int world, uint64_t seed) override { inner->Begin(world, seed); }
    void Act(const View& view, std::span<float> actions) override {
      if (++*calls == 20) fault();
      inner->Act(view, actions);
    }
    std::unique_ptr<Controller> inner;
    std::shared_ptr<int> calls;
    std::function<void()> fault;
  };
  return {"saboteur", [fault, calls = std::make_shared<int>()](const Assignment& assignment) {
            auto wrapper = std::make_unique<Wrapper>();
            wrapper->inner = InClient({"lawnmower"}, "search")->make(assignment).value();
            wrapper->calls = calls;
            wrapper->fault = fault;
            return wrapper;
          }};
}

void Kill(Subprocess& server) {
  server.Signal(SIGKILL);
  server.Wait();
}

TEST(Failover, AnEvaluationKeepsItsDigestWhenAServerDiesOrRestarts) {
  EvaluationPlan plan{
      .task = {"search"}, .seats = {{"auvs", {"lawnmower"}}}, .episodes = 300, .worlds = 30};
  const std::string expected = Evaluate(*Client::StartPrivate().value(), plan).value().Digest();
  for (const Transport transport : {Transport::kStream, Transport::kUnary}) {
    plan.transport = transport;
    std::array<User, 3> users;
    std::array servers = {users[0].Serve(), users[1].Serve(), users[2].Serve()};
    const auto three = Client::Connect({users[0].server, users[1].server, users[2].server}).value();
    plan.seats["auvs"] = Saboteur([&] { Kill(*servers[0]); });
    EXPECT_EQ(Evaluate(*three, plan).value().Digest(), expected);
    EXPECT_EQ(Evaluate(*three, plan).value().Digest(), expected);  // Now it is dead from the start.

    plan.seats["auvs"] = Saboteur([&] {
      Kill(*servers[1]);
      servers[1] = users[1].Serve("", users[1].server);
    });
    EXPECT_EQ(Evaluate(*Client::Connect({users[1].server}).value(), plan).value().Digest(),
              expected);
  }
}

TEST(Failover, ATrainersWorldsGoOnWithNewEpisodes) {
  std::array<User, 2> users;
  const std::array servers = {users[0].Serve(), users[1].Serve()};
  const auto client = Client::Connect({users[0].server, users[1].server}).value();
  const auto pool =
      Pool::Open(*client,
                 {.task = {"islands"}, .worlds = 4, .seats = {{"red", {"alive"}, {"alive"}}}})
          .value();
  for (int step = 0; step < 35; ++step) {  // Into each world's second episode.
    ASSERT_OK(pool->Receive(1));
    ASSERT_OK(pool->Send(1));
  }
  ASSERT_OK(pool->Receive(1));
  Kill(*servers[1]);
  ASSERT_OK(pool->Send(1));
  const Batch& batch = *pool->Receive(1).value();
  EXPECT_FALSE(batch.stepped);
  ASSERT_EQ(batch.finished.size(), 2);
  EXPECT_EQ(batch.finished[1].outcome, Outcome::kAborted);
  EXPECT_EQ(batch.finished[1].episode, 7);
  EXPECT_EQ(batch.seats[0].final_fields[0].size(), 2 * 6);
  EXPECT_EQ(batch.begun.at(1).episode, 11);
  ASSERT_OK(pool->Send(1));
  EXPECT_TRUE(pool->Receive(1).value()->stepped);
}

}  // namespace
}  // namespace shoal
