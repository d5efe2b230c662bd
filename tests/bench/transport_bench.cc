// The bare transport: gRPC streams over loopback TCP between two processes, with Shoal's channel
// settings, on which an empty message is answered with a ready one. Nothing is serialised or read.
//
//   transport_bench REPLY_BYTES STREAMS SECONDS    prints the replies a second
#include <chrono>
#include <deque>
#include <iostream>
#include <thread>

#include "clients/cpp/subprocess.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "proto/transport.h"

namespace shoal {
namespace {

using Clock = std::chrono::steady_clock;

grpc::ByteBuffer Message(size_t bytes) {
  grpc::Slice slice(std::string(bytes, 'x'));
  return {&slice, 1};
}

[[noreturn]] void Serve(size_t reply_bytes, int streams) {
  struct Echo {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream{&context};
    grpc::ByteBuffer request;
    bool reading = false;
  };
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  const auto queue = builder.RegisterAsyncGenericService(&service).AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  std::deque<Echo> echoes(streams);
  for (Echo& echo : echoes) {
    service.RequestCall(&echo.context, &echo.stream, queue.get(), queue.get(), &echo);
  }
  const grpc::ByteBuffer reply = Message(reply_bytes);
  const auto poll = [&] {
    void* tag = nullptr;
    for (bool ok = false; queue->Next(&tag, &ok) && ok;) {
      Echo& echo = *static_cast<Echo*>(tag);
      echo.reading = !echo.reading;
      echo.reading ? echo.stream.Read(&echo.request, tag) : echo.stream.Write(reply, tag);
    }
  };
  const std::jthread threads[] = {std::jthread(poll), std::jthread(poll)};
  std::cout << "127.0.0.1:" << port << '\n' << std::flush;
  std::cin.get();
  std::quick_exit(0);
}

[[noreturn]] void Ask(const std::string& address, int streams, double seconds) {
  struct Line {
    void Wait() {
      void* tag = nullptr;
      for (bool ok = false; due > 0; --due) {
        if (!queue.Next(&tag, &ok) || !ok) std::abort();
      }
    }
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
    grpc::ByteBuffer reply;
    int due = 1;
  };
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  std::deque<Line> lines(streams);
  for (Line& line : lines) {
    line.stream = stub.PrepareCall(&line.context, "/echo/Echo", &line.queue);
    line.stream->StartCall(&line);
  }
  const grpc::ByteBuffer request = Message(0);
  const auto rate_over = [&](double duration_s) {
    const Clock::time_point start = Clock::now();
    int64_t replies = 0;
    std::chrono::duration<double> took{};
    for (; took.count() < duration_s; took = Clock::now() - start) {
      for (Line& line : lines) {
        line.Wait();
        line.stream->Read(&line.reply, &line);
        line.stream->Write(request, &line);
        line.due = 2;
        ++replies;
      }
    }
    return replies / took.count();
  };
  rate_over(seconds / 10);
  std::cout << rate_over(seconds) << '\n' << std::flush;
  std::quick_exit(0);
}

}  // namespace
}  // namespace shoal

int main(int argc, char** argv) {
  using namespace shoal;
  KeepFreedMemory();
  PollOnWaitingThreads();
  if (argc == 3) Serve(std::stoul(argv[1]), std::stoi(argv[2]));
  if (argc != 4) return 2;
  const auto server =
      Subprocess::Start({argv[0], argv[1], argv[2]},
                        {.output = SubprocessOptions::Output::kPipe, .tethered = true})
          .value();
  Ask(server->ReadLine().value(), std::stoi(argv[2]), std::stod(argv[3]));
}
