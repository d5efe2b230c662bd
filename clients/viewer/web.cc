#include "clients/viewer/web.h"

#include <httplib.h>

#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "envs/core/keys.h"
#include "proto/http_port.h"

namespace shoal {
namespace {

constexpr const char* kPlainText = "text/plain; charset=utf-8";

struct File {
  const char* name;
  const char* type;
  const char* contents;
};

constexpr File kFiles[] = {
    {
        "",
        "text/html; charset=utf-8",
#include "clients/viewer/page/index.html.inc"
    },
    {
        "page.css",
        "text/css; charset=utf-8",
#include "clients/viewer/page/page.css.inc"
    },
    {
        "page.js",
        "text/javascript; charset=utf-8",
#include "clients/viewer/page/page.js.inc"
    },
};

// Another name means that some other site's DNS points here. Any port will do, for an SSH tunnel.
// Beyond loopback we cannot know our names, and rely on the token.
bool IsOurs(const httplib::Request& request, bool local) {
  const std::string host = request.get_header_value("Host");
  return (!local || (IsLocal(host) && !host.starts_with("unix:"))) &&
         (!request.has_header("Origin") || request.get_header_value("Origin") == "http://" + host);
}

class Web final : public WebServer {
 public:
  explicit Web(std::unique_ptr<Site> site) : site_(std::move(site)) {}

  ~Web() override {
    server_.stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Listen(const std::string& address) {
    if (!PortOf(address))
      return Invalid("the page's address is %s; expected HOST:PORT", Quote(address));
    server_.set_tcp_nodelay(true).set_payload_max_length(1 << 10).set_default_headers(
        {{"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
          "img-src data:; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Referrer-Policy", "same-origin"},
         {"Cache-Control", "no-store"}});
    const auto handle = [this](const auto& request, auto& response) { Handle(request, response); };
    server_.Get(".*", handle).Post(".*", handle);
    const std::optional<int> port = BindHttp(server_, address);
    if (!port) return Invalid("cannot serve the page at %s; choose another port", address);
    local_ = IsLocal(address);
    const std::string host = HostOf(address);
    const bool everywhere = host == "0.0.0.0" || host == "::";
    link_ = absl::StrCat("http://", WithPort(everywhere ? "127.0.0.1:" : address, *port), "/",
                         token_, "/");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    return absl::OkStatus();
  }

  const std::string& link() const override { return link_; }

 private:
  void Handle(const httplib::Request& request, httplib::Response& response) {
    const auto refuse = [&](int code, std::string_view why) {
      response.status = code;
      response.set_content(std::string(why), kPlainText);
    };
    if (!IsOurs(request, local_)) return refuse(403, "This page answers only to its own address.");
    const std::vector<std::string> parts = absl::StrSplit(request.path, absl::MaxSplits('/', 2));
    if (parts.size() < 2 || !KeysMatch(parts[1], token_)) {
      return refuse(403, "Open the link that Shoal printed, whole.");
    }
    if (parts.size() == 2) return response.set_redirect("/" + token_ + "/");
    if (request.method == "POST") {
      auto json = site_->Answer(parts[2], {{request.params.begin(), request.params.end()}});
      if (!json.ok()) return refuse(400, json.status().message());
      return response.set_content(*std::move(json), "application/json");
    }
    for (const File& file : kFiles) {
      if (parts[2] == file.name) return response.set_content(file.contents, file.type);
    }
    refuse(404, "There is no such file.");
  }

  std::unique_ptr<Site> site_;
  const std::string token_ = NewKey();
  std::string link_;
  bool local_ = true;
  httplib::Server server_;
  std::thread thread_;
};

}  // namespace

std::string Query::Text(const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

absl::StatusOr<int> Query::Number(const std::string& name) const {
  int number = 0;
  if (absl::SimpleAtoi(Text(name), &number)) return number;
  return Invalid("%s is %s; expected a whole number", name, Quote(Text(name)));
}

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(std::unique_ptr<Site> site,
                                                            const std::string& address) {
  auto web = std::make_unique<Web>(std::move(site));
  ABSL_RETURN_IF_ERROR(web->Listen(address));
  return web;
}

}  // namespace shoal
