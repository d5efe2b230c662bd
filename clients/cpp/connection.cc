#include "clients/cpp/connection.h"

#include <netdb.h>

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "clients/cpp/interrupt.h"
#include "grpc/health/v1/health.pb.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/impl/proto_utils.h"
#include "grpcpp/security/credentials.h"
#include "proto/transport.h"
#include "utf8_validity.h"

namespace shoal {

using Message = google::protobuf::Message;
using std::chrono::system_clock;

// Completions are collected on the caller's thread, which also parses the response there.
class GrpcLine : public Line {
 protected:
  explicit GrpcLine(const Connection& connection)
      : connection_(connection), stub_(connection.channel_) {}

  ~GrpcLine() override {
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  void NewContext() {
    context_ = std::make_unique<grpc::ClientContext>();
    if (!connection_.token_.empty()) {
      context_->AddMetadata("authorization", "Bearer " + connection_.token_);
    }
  }

  // A tag for an operation that Wait is to wait for.
  void* Expect() {
    ++pending_;
    return this;
  }

  absl::Status Wait(bool interruptible) {
    while (pending_ > 0) {
      void* tag = nullptr;
      bool ok = false;
      const auto deadline = interruptible ? system_clock::now() + std::chrono::milliseconds(50)
                                          : system_clock::time_point::max();
      if (queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT) {
        --pending_;
        broken_ = broken_ || !ok;
      } else if (Interrupted()) {
        return absl::CancelledError("interrupted");
      }
    }
    return absl::OkStatus();
  }

  void Abandon() {
    if (context_ != nullptr) context_->TryCancel();
    Wait(/*interruptible=*/false).IgnoreError();
  }

  absl::Status CallStatus() const {
    const auto code = static_cast<absl::StatusCode>(status_.error_code());
    // That is gRPC making room, by cutting off any call at all. It is no refusal of this one.
    const bool shed = code == absl::StatusCode::kResourceExhausted &&
                      absl::StrContains(status_.error_message(), "RST_STREAM");
    if (!shed && code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kCancelled) {
      return {code, status_.error_message()};
    }
    return absl::UnavailableError(absl::StrCat(
        "lost the server at ", connection_.address_, ": ",
        shed ? "it had too many large messages to read at once" : status_.error_message()));
  }

  const Connection& connection_;
  grpc::TemplatedGenericStub<Message, Message> stub_;
  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::ClientContext> context_;
  grpc::Status status_;
  v1::Response response_;
  int pending_ = 0;
  bool broken_ = false;
};

namespace {

constexpr std::string_view kService = "/shoal.v1.Gym/";
constexpr auto kLocalConnectTime = std::chrono::seconds(2);
constexpr auto kConnectTime = std::chrono::seconds(8);  // Enough to resend a few lost packets.

// Before main, which may start gRPC for its own ends.
[[maybe_unused]] const bool kCallerPolls = (PollOnWaitingThreads(), true);

class StreamLine final : public GrpcLine {
 public:
  explicit StreamLine(const Connection& connection) : GrpcLine(connection) {
    NewContext();
    stream_ = stub_.PrepareCall(context_.get(), absl::StrCat(kService, "Session"), &queue_);
    stream_->StartCall(Expect());
    Wait(/*interruptible=*/false).IgnoreError();
  }
  ~StreamLine() override { Abandon(); }

  void Send(const v1::Request& request) override {
    if (broken_) return;
    stream_->Read(&response_, Expect());
    stream_->Write(request, Expect());
  }

  absl::Status Receive(v1::Response& response, bool interruptible) override {
    ABSL_RETURN_IF_ERROR(Wait(interruptible));
    if (broken_) {
      if (!std::exchange(finished_, true)) stream_->Finish(&status_, Expect());
      Wait(/*interruptible=*/false).IgnoreError();
      return status_.ok() ? absl::UnavailableError("the server ended the stream") : CallStatus();
    }
    ABSL_RETURN_IF_ERROR(StatusOf(response_));
    response.Swap(&response_);
    response_.Clear();
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
  bool finished_ = false;
};

// Each field of Request is the argument of the method that it is named after.
class UnaryLine final : public GrpcLine {
 public:
  explicit UnaryLine(const Connection& connection) : GrpcLine(connection) {}
  ~UnaryLine() override { Abandon(); }

  void Send(const v1::Request& request) override {
    const auto* argument = v1::Request::descriptor()->FindFieldByNumber(request.call_case());
    const auto* result = v1::Response::descriptor()->FindFieldByNumber(request.call_case());
    std::string method(argument->camelcase_name());
    method[0] = absl::ascii_toupper(method[0]);
    Start(absl::StrCat(kService, method), request.GetReflection()->GetMessage(request, argument),
          result == nullptr ? response_.mutable_step()
                            : response_.GetReflection()->MutableMessage(&response_, result));
  }

  absl::Status CheckHealth() {
    using grpc::health::v1::HealthCheckResponse;
    HealthCheckResponse health;
    Start("/grpc.health.v1.Health/Check", grpc::health::v1::HealthCheckRequest(), &health);
    Wait(/*interruptible=*/false).IgnoreError();
    ABSL_RETURN_IF_ERROR(CallStatus());
    if (health.status() == HealthCheckResponse::SERVING) return absl::OkStatus();
    return absl::UnavailableError("the server is not serving");
  }

  absl::Status Receive(v1::Response& response, bool interruptible) override {
    ABSL_RETURN_IF_ERROR(Wait(interruptible));
    ABSL_RETURN_IF_ERROR(CallStatus());
    response.Swap(&response_);
    response_.Clear();
    return absl::OkStatus();
  }

 private:
  void Start(const std::string& method, const Message& argument, Message* result) {
    call_.reset();
    NewContext();
    call_ = stub_.PrepareUnaryCall(context_.get(), method, argument, &queue_);
    call_->StartCall();
    call_->Finish(result, &status_, Expect());
  }

  std::unique_ptr<grpc::ClientAsyncResponseReader<Message>> call_;
};

// A name with several IPv4 addresses, such as a headless Kubernetes service's, stands for a server
// at each. They are sorted, so that all clients agree on which is the first.
std::set<std::string> Replicas(const std::string& address) {
  const size_t colon = address.rfind(':');
  const addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (IsLocal(address) ||
      getaddrinfo(address.substr(0, colon).c_str(), nullptr, &wanted, &found) != 0) {
    return {address};
  }
  std::set<std::string> replicas;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    char host[NI_MAXHOST] = {};
    getnameinfo(each->ai_addr, each->ai_addrlen, host, sizeof(host), nullptr, 0, NI_NUMERICHOST);
    replicas.insert(host + address.substr(colon));
  }
  freeaddrinfo(found);
  return replicas.size() > 1 ? replicas : std::set{address};
}

}  // namespace

absl::StatusOr<v1::Response> Line::Call(const v1::Request& request) {
  Send(request);
  v1::Response response;
  ABSL_RETURN_IF_ERROR(Receive(response, /*interruptible=*/false));
  return response;
}

absl::StatusOr<std::vector<std::unique_ptr<Connection>>> Connection::Open(
    const std::string& address, const Credentials& credentials) {
  const bool is_socket = address.starts_with("unix:");
  if (!is_socket && !PortOf(address)) {
    return Invalid("the server's address is %s; expected HOST:PORT or unix:PATH", Quote(address));
  }
  const bool tls = !is_socket && !credentials.authority.empty();
  if (!tls && !credentials.token.empty() && !IsLocal(address)) {
    return Invalid(
        "the token would travel to %s unencrypted; give the server's certificate authority too "
        "(--credentials or SHOAL_CA)",
        address);
  }
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsLocal(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Each replica's certificate is checked against the name that they share.
  if (!is_socket) arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address);
  const auto security = tls ? grpc::SslCredentials({.pem_root_certs = credentials.authority})
                            : grpc::InsecureChannelCredentials();

  std::vector<std::unique_ptr<Connection>> connections;
  for (const std::string& replica : Replicas(address)) {
    Connection& connection = *connections.emplace_back(std::make_unique<Connection>());
    connection.channel_ = grpc::CreateCustomChannel(replica, security, arguments);
    connection.address_ = replica;
    connection.token_ = credentials.token;
    connection.Ready();  // So that they all connect at once.
  }
  for (const auto& connection : connections) ABSL_RETURN_IF_ERROR(connection->AwaitServer(tls));
  return connections;
}

absl::Status Connection::AwaitServer(bool tls) const {
  if (channel_->WaitForConnected(system_clock::now() +
                                 (IsLocal(address_) ? kLocalConnectTime : kConnectTime))) {
    return absl::OkStatus();
  }
  // Only a call says why, and one fails at once if the connection has.
  const absl::Status why = channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE
                               ? CheckHealth()
                               : absl::OkStatus();
  if (tls && (absl::StrContainsIgnoreCase(why.message(), "handshake") ||
              absl::StrContainsIgnoreCase(why.message(), "verification"))) {
    return absl::UnauthenticatedError(
        absl::StrCat("the server at ", address_,
                     " does not use TLS, or has no certificate for that name from these "
                     "credentials' authority (see its --tls-name): ",
                     why.message()));
  }
  return absl::UnavailableError(absl::StrCat("no server answers at ", address_,
                                             "; start one with `shoal serve`",
                                             tls ? "" : ", or if it uses TLS give --credentials"));
}

// The state changes only while somebody reads the socket, hence the short wait.
bool Connection::Ready() const {
  return channel_->WaitForConnected(system_clock::now() + std::chrono::milliseconds(20));
}

absl::Status Connection::CheckHealth() const { return UnaryLine(*this).CheckHealth(); }

std::unique_ptr<Line> Connection::OpenLine(Transport transport) const {
  if (transport == Transport::kUnary) return std::make_unique<UnaryLine>(*this);
  return std::make_unique<StreamLine>(*this);
}

absl::StatusOr<v1::Response> Connection::Call(const v1::Request& request) const {
  return OpenLine(Transport::kUnary)->Call(request);
}

absl::Status ToProto(const Task& task, v1::Task& message) {
  message.set_scenario(task.scenario);
  message.set_preset(task.preset);
  for (const auto& [name, value] : task.options) {
    if (!utf8_range::IsStructurallyValid(value)) {
      return Invalid("option %s is not UTF-8 text; if it is a file, save it as UTF-8", Quote(name));
    }
    (*message.mutable_options())[name] = value;
  }
  return absl::OkStatus();
}

}  // namespace shoal
