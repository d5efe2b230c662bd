#include "server/service.h"

#include <climits>
#include <latch>
#include <list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.pb.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "proto/transport.h"
#include "server/dm_env_session.h"
#include "server/exchange.h"

namespace shoal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using google::protobuf::ServiceDescriptor;

// Turns a call without a token away before its message is read, in every service but health.
class Doorman final : public grpc::AuthMetadataProcessor {
 public:
  Doorman(const Gate& gate, Telemetry& telemetry) : gate_(gate), telemetry_(telemetry) {}

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext*, OutputMetadata*,
                       OutputMetadata*) override {
    if (Header(metadata, ":path").starts_with("/grpc.health.v1.Health/")) return grpc::Status::OK;
    const absl::Status status = gate_.Admit(Header(metadata, kAuthorization), "").status();
    if (!status.ok()) telemetry_.CountRefusal(status);
    return ToGrpc(status);
  }

 private:
  const Gate& gate_;
  Telemetry& telemetry_;
};

std::shared_ptr<grpc::ServerCredentials> Security(const ListenOptions& options,
                                                  Telemetry& telemetry) {
  if (!options.tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({options.tls->private_key, options.tls->certificate});
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  credentials->SetAuthMetadataProcessor(std::make_shared<Doorman>(*options.gate, telemetry));
  return credentials;
}

// A stream of Shoal's own protocol, whose requests are the gym's as they come.
struct GymSession {
  using Request = v1::Request;

  void Handle(const Request& request, std::function<void(Reply)> done) const {
    gym.Handle({&request, id, std::move(done), caller});
  }

  Gym& gym;
  SessionId id;
  Caller caller;
};

template <typename Session>
class Streamed final : public Conversation {
 public:
  Streamed(Gym& gym, SessionId id, Caller caller) : session_{gym, id, std::move(caller)} {}

  Message& request() override { return request_; }
  void Handle(Answer answer) override {
    session_.Handle(request_,
                    [answer = std::move(answer)](const auto& response) { answer(response.get()); });
  }

 private:
  Session session_;
  Session::Request request_;
};

// A unary call's argument is the field of a Request that is named after its method, and its result
// is whichever field of the Response is set.
class Unary final : public Conversation {
 public:
  Unary(Gym& gym, const MethodDescriptor& method, Caller caller)
      : session_{gym, kNoSession, std::move(caller)} {
    std::string name(method.name());
    name[0] = absl::ascii_tolower(name[0]);
    argument_ = v1::Request::descriptor()->FindFieldByCamelcaseName(name);
  }

  Message& request() override {
    return *v1::Request::GetReflection()->MutableMessage(&request_, argument_);
  }
  void Handle(Answer answer) override {
    session_.Handle(request_, [answer = std::move(answer)](const Reply& reply) {
      if (reply->has_error()) return answer(StatusOf(*reply));
      const auto* result = v1::Response::descriptor()->FindFieldByNumber(reply->result_case());
      answer(&v1::Response::GetReflection()->GetMessage(*reply, result));
    });
  }

 private:
  GymSession session_;
  const FieldDescriptor* argument_;
  v1::Request request_;
};

// gRPC's own health service would bring threads that compete to read the sockets, which costs a
// small step a fifth more.
class Health final : public Conversation {
 public:
  explicit Health(bool watching) : watching_(watching) {}

  Message& request() override { return request_; }
  void Handle(Answer answer) override {
    const bool known = request_.service().empty();
    if (!known && !watching_) return answer(absl::NotFoundError("ask about the whole server"));
    grpc::health::v1::HealthCheckResponse response;
    response.set_status(known ? response.SERVING : response.SERVICE_UNKNOWN);
    answer(&response);
  }

 private:
  bool watching_;
  grpc::health::v1::HealthCheckRequest request_;
};

class Service final : public grpc::Service {
 public:
  using Begin =
      std::function<std::unique_ptr<Conversation>(const MethodDescriptor&, SessionId, Caller)>;

  // It is the one service in the file that defines `message`.
  Service(const google::protobuf::Descriptor* message, const Gate* gate, Begin begin)
      : descriptor_(*message->file()->service(0)), gate_(gate), begin_(std::move(begin)) {
    for (int i = 0; i < descriptor_.method_count(); ++i) {
      const std::string& path = paths_.emplace_back(
          absl::StrCat("/", descriptor_.full_name(), "/", descriptor_.method(i)->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(
          path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
      MarkMethodRaw(i);
    }
  }

  // Call it once the server has started.
  void Serve(Gym& gym, MemoryBudget& requests, grpc::ServerCompletionQueue& queue) {
    for (int i = 0; i < descriptor_.method_count(); ++i) {
      const MethodDescriptor& method = *descriptor_.method(i);
      const auto await_call = [this, i, &queue](auto& context, ByteStream& stream, void* tag) {
        RequestAsyncBidiStreaming(i, &context, &stream, &queue, &queue, tag);
      };
      Exchange::Serve({new Method{gym, requests, gate_, method, await_call,
                                  std::bind_front(begin_, std::cref(method))},
                       [this](const Method* unused) {
                         delete unused;
                         serving_.count_down();
                       }});
    }
  }

  // Returns when the last exchange has gone.
  void Wait() { serving_.wait(); }

 private:
  const ServiceDescriptor& descriptor_;
  const Gate* gate_;
  Begin begin_;
  std::list<std::string> paths_;
  std::latch serving_{descriptor_.method_count()};
};

std::list<Service> Services(Gym& gym, const Gate* gate) {
  using Begun = std::unique_ptr<Conversation>;
  std::list<Service> services;
  services.emplace_back(v1::Request::descriptor(), gate,
                        [&gym](const auto& method, SessionId id, Caller caller) -> Begun {
                          if (id == kNoSession)
                            return std::make_unique<Unary>(gym, method, std::move(caller));
                          return std::make_unique<Streamed<GymSession>>(gym, id, std::move(caller));
                        });
  services.emplace_back(DmEnvSession::Request::descriptor(), gate,
                        [&gym](const auto&, SessionId id, Caller caller) -> Begun {
                          return std::make_unique<Streamed<DmEnvSession>>(gym, id,
                                                                          std::move(caller));
                        });
  services.emplace_back(grpc::health::v1::HealthCheckRequest::descriptor(), nullptr,
                        [](const auto& method, SessionId, const Caller&) -> Begun {
                          return std::make_unique<Health>(method.server_streaming());
                        });
  return services;
}

// Once its quota has been full, gRPC turns connections away until a slow estimate of the pressure
// falls, which can take over 30 s. It takes these only from the environment, when it
// starts. No pressure passes 1, and the quota still holds.
void AcceptAfterPressure() {
  setenv("GRPC_EXPERIMENTAL_TARGET_MEMORY_PRESSURE", "1.5", /*replace=*/0);
  setenv("GRPC_EXPERIMENTAL_MEMORY_PRESSURE_THRESHOLD", "2", /*replace=*/0);
}

class GrpcListener final : public Listener {
 public:
  GrpcListener(Gym& gym, const ListenOptions& options)
      : gym_(gym),
        requests_("the room for requests", options.buffer_bytes),
        services_(Services(gym, options.gate)),
        address_(options.address) {
    PollOnWaitingThreads();
    AcceptAfterPressure();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
    // Otherwise a second server would share the port in silence.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    // Past this, gRPC cancels calls rather than hold more half-read messages.
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.buffer_bytes));
    int port = 0;
    builder.AddListeningPort(address_, Security(options, gym.telemetry()), &port);
    for (Service& service : services_) builder.RegisterService(&service);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!started()) return;
    if (!absl::StartsWith(address_, "unix:")) address_ = WithPort(address_, port);
    for (Service& service : services_) service.Serve(gym, requests_, *queue_);
    for (int i = 0; i < options.threads; ++i) threads_.emplace_back([this] { Poll(); });
  }

  ~GrpcListener() override {
    if (started()) {
      gym_.Close();
      server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
      for (Service& service : services_) service.Wait();
    }
    queue_->Shutdown();
    Poll();
  }

  bool started() const { return server_ != nullptr; }
  const std::string& address() const override { return address_; }

 private:
  // The thread that reads a small step from the socket also takes it and writes the reply.
  void Poll() {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) Exchange::Resume(tag, ok);
  }

  Gym& gym_;
  MemoryBudget requests_;
  std::list<Service> services_;
  std::string address_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(Gym& gym, const ListenOptions& options) {
  auto listener = std::make_unique<GrpcListener>(gym, options);
  if (listener->started()) return listener;
  return CannotListen(options.address);
}

absl::Status CannotListen(const std::string& address) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address,
                                             ": it is in use, or not an address of this machine"));
}

}  // namespace shoal
