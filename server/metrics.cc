#include "server/metrics.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#include <httplib.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "proto/http_port.h"

namespace shoal {
namespace {

int64_t ResidentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

std::string Page(Gym& gym) {
  std::string page;
  const auto declare = [&](std::string_view name, std::string_view help) {
    absl::StrAppend(&page, "# HELP ", name, " ", help, "\n# TYPE ", name,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
  };
  const auto add = [&](std::string_view name, std::string_view help, double value) {
    declare(name, help);
    absl::StrAppendFormat(&page, "%s %.15g\n", name, value);
  };
  const Telemetry& counts = gym.telemetry();
  const Gym::Load load = gym.load();
  add("shoal_world_steps_total", "Decisions taken, in all worlds.", counts.world_steps);
  add("shoal_episodes_total", "Episodes played to their end.", counts.episodes);
  add("shoal_step_seconds_total", "Time that arenas spent stepping.",
      counts.step_nanoseconds * 1e-9);
  add("shoal_seats_timed_out_total", "Clients dismissed at the turn limit.",
      counts.seats_timed_out);
  add("shoal_streams", "Open streams.", counts.streams);
  add("shoal_arenas", "Arenas, named and private.", load.arenas);
  add("shoal_worlds", "Worlds in all arenas.", load.worlds);
  add("shoal_reserved_memory_bytes", "What counts against --max-memory-mib.", load.memory_bytes);
  add("process_resident_memory_bytes", "Resident memory.", ResidentBytes());
  declare("shoal_refusals_total", "Calls refused, by status.");
  for (int code = 1; code < std::ssize(counts.refusals); ++code) {
    absl::StrAppend(&page, "shoal_refusals_total{code=\"",
                    absl::StatusCodeToString(static_cast<absl::StatusCode>(code)), "\"} ",
                    counts.refusals[code].load(), "\n");
  }
  return page;
}

std::unique_ptr<httplib::Server> MakeServer(const std::optional<Certificate>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(
      httplib::SSLServer::PemMemory{tls->certificate.data(), tls->certificate.size(),
                                    tls->private_key.data(), tls->private_key.size()});
}

class HttpMetrics final : public MetricsServer {
 public:
  HttpMetrics(Gym& gym, const ListenOptions& options) : server_(MakeServer(options.tls)) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(2); };
    server_->set_payload_max_length(1 << 10).set_keep_alive_max_count(1);
    server_->Get("/metrics", [&gym, gate = options.gate](const auto& request, auto& response) {
      const auto caller = gate->Admit(request.get_header_value("Authorization"), "");
      if (!caller.ok()) response.status = 401;
      response.set_content(caller.ok() ? Page(gym) : std::string(caller.status().message()),
                           "text/plain; version=0.0.4");
    });
    const std::optional<int> port = BindHttp(*server_, options.address);
    if (!port) return;
    url_ = absl::StrCat(options.tls ? "https://" : "http://", WithPort(options.address, *port),
                        "/metrics");
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
  }
  ~HttpMetrics() override { server_->stop(); }

  const std::string& url() const override { return url_; }

 private:
  std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(Gym& gym,
                                                                    const ListenOptions& options) {
  auto server = std::make_unique<HttpMetrics>(gym, options);
  if (server->url().empty()) return CannotListen(options.address);
  return server;
}

}  // namespace shoal
