// One gRPC call, from the wait for it to its end. A unary call is a stream of one message each way.
// A call that streams only its responses gets one, and then stays open.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "grpcpp/server_context.h"
#include "grpcpp/support/async_stream.h"
#include "server/gate.h"
#include "server/gym.h"

namespace shoal {

// What one call's messages mean.
class Conversation {
 public:
  // Takes the response, or the status that ends the call. It is called once, on any thread.
  using Answer = std::function<void(const absl::StatusOr<const google::protobuf::Message*>&)>;

  virtual ~Conversation() = default;
  // Where the next request is to be put.
  virtual google::protobuf::Message& request() = 0;
  // Does not block.
  virtual void Handle(Answer answer) = 0;
};

// Messages arrive as bytes, so that they can be measured before they are parsed.
using ByteStream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

struct Method {
  Gym& gym;
  MemoryBudget& requests;  // For large ones, from when they are read until they are answered.
  const Gate* gate;        // Null if anyone may call.
  const google::protobuf::MethodDescriptor& descriptor;
  // Asks gRPC for the method's next call, which the tag announces.
  std::function<void(grpc::ServerContext&, ByteStream&, void* tag)> await_call;
  std::function<std::unique_ptr<Conversation>(SessionId, Caller)> begin;
};

// Read, handle, write, and read again: only one of the three is ever in flight, so Finish never
// meets a write, and an exchange never goes while the gym holds its call.
class Exchange {
 public:
  // Serves every call of `method`. Its exchanges share it, and the last goes after the server has
  // shut down.
  static void Serve(std::shared_ptr<const Method> method);
  // Takes what the server's completion queue gives.
  static void Resume(void* tag, bool ok);

 private:
  struct Tag {
    Exchange* exchange;
    void (Exchange::*then)(bool ok);
  };

  explicit Exchange(std::shared_ptr<const Method> method);

  bool streams() const { return method_->descriptor.client_streaming(); }
  void* Then(void (Exchange::*then)(bool ok));
  void OnCall(bool ok);
  void OnRead(bool ok);
  absl::Status Parse(google::protobuf::Message& request);
  void Respond(const absl::StatusOr<const google::protobuf::Message*>& response);
  void OnWritten(bool ok);
  void Finish(const absl::Status& status);
  void OnOver(bool ok);
  void Release(bool ok);

  const std::shared_ptr<const Method> method_;
  const SessionId session_;
  grpc::ServerContext context_;
  ByteStream stream_{&context_};
  MemoryBudget::Share request_memory_;
  std::unique_ptr<Conversation> conversation_;
  grpc::ByteBuffer bytes_;  // Of the request, and then of its response.
  Tag next_{this, nullptr};
  Tag over_{this, &Exchange::OnOver};
  std::atomic<int> holds_ = 2;  // One for each tag.
};

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// Of a multimap of gRPC's strings. Empty if there is none.
template <typename Metadata>
std::string_view Header(const Metadata& metadata, const char* name) {
  const auto found = metadata.find(name);
  if (found == metadata.end()) return {};
  return {found->second.data(), found->second.size()};
}

inline constexpr const char* kAuthorization = "authorization";

}  // namespace shoal
