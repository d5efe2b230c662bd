#include "server/exchange.h"

#include "grpcpp/impl/proto_utils.h"
#include "server/message_size.h"

namespace shoal {

using google::protobuf::Message;

void Exchange::Serve(std::shared_ptr<const Method> method) {
  auto* exchange = new Exchange(std::move(method));
  exchange->context_.AsyncNotifyWhenDone(&exchange->over_);
  exchange->method_->await_call(exchange->context_, exchange->stream_,
                                exchange->Then(&Exchange::OnCall));
}

void Exchange::Resume(void* tag, bool ok) {
  const auto [exchange, then] = *static_cast<Tag*>(tag);
  (exchange->*then)(ok);
}

Exchange::Exchange(std::shared_ptr<const Method> method)
    : method_(std::move(method)), session_(streams() ? method_->gym.BeginSession() : kNoSession) {}

void* Exchange::Then(void (Exchange::*then)(bool ok)) {
  next_.then = then;
  return &next_;
}

void Exchange::OnCall(bool ok) {
  if (!ok) {  // The server is shutting down, and `over_` will never come.
    delete this;
    return;
  }
  Serve(method_);
  if (streams()) ++method_->gym.telemetry().streams;
  absl::StatusOr<Caller> caller =
      method_->gate == nullptr
          ? Caller()
          : method_->gate->Admit(Header(context_.client_metadata(), kAuthorization),
                                 context_.peer());
  if (!caller.ok()) return Finish(caller.status());
  conversation_ = method_->begin(session_, *std::move(caller));
  stream_.Read(&bytes_, Then(&Exchange::OnRead));
}

void Exchange::OnRead(bool ok) {
  if (!ok) return Finish(streams() ? absl::OkStatus() : Invalid("the call has no message"));
  const absl::Status parsed = Parse(conversation_->request());
  bytes_.Clear();
  if (!parsed.ok()) return Finish(parsed);
  conversation_->Handle([this](const auto& response) { Respond(response); });
}

absl::Status Exchange::Parse(Message& request) {
  constexpr size_t kHarmlessBytes = 256 << 10;
  if (bytes_.Length() > kHarmlessBytes) {
    // Protobuf's strings grow by doubling.
    ABSL_ASSIGN_OR_RETURN(request_memory_,
                          method_->requests.Reserve(2.0 * bytes_.Length(), "the request"));
    grpc::ProtoBufferReader reader(&bytes_);
    ABSL_RETURN_IF_ERROR(CheckParsedSize(reader, *request.GetDescriptor()));
  }
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes_, &request).ok()) {
    return absl::OkStatus();
  }
  return Invalid("the message is not a %s", request.GetDescriptor()->full_name());
}

void Exchange::Respond(const absl::StatusOr<const Message*>& response) {
  if (!response.ok()) return Finish(response.status());
  bool own_buffer = false;
  if (!grpc::SerializationTraits<Message>::Serialize(**response, &bytes_, &own_buffer).ok()) {
    return Finish(absl::InternalError("the response cannot be serialised"));
  }
  if (streams()) return stream_.Write(bytes_, Then(&Exchange::OnWritten));
  if (method_->descriptor.server_streaming())
    return stream_.Write(bytes_, Then(&Exchange::Release));
  stream_.WriteAndFinish(bytes_, {}, grpc::Status::OK, Then(&Exchange::Release));
}

void Exchange::OnWritten(bool ok) {
  conversation_->request().Clear();  // An idle stream holds nothing.
  request_memory_.reset();
  bytes_.Clear();
  ok ? stream_.Read(&bytes_, Then(&Exchange::OnRead)) : Finish(absl::CancelledError());
}

void Exchange::Finish(const absl::Status& status) {
  stream_.Finish(ToGrpc(status), Then(&Exchange::Release));
}

void Exchange::OnOver(bool ok) {
  // The client is gone, perhaps while its step waits for others.
  if (streams() && context_.IsCancelled()) method_->gym.EndSession(session_);
  Release(ok);
}

void Exchange::Release(bool /*ok*/) {
  if (--holds_ > 0) return;
  if (streams()) {
    method_->gym.EndSession(session_);
    --method_->gym.telemetry().streams;
  }
  delete this;
}

}  // namespace shoal
