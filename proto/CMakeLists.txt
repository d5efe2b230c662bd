set(protos shoal/v1/gym.proto dm_env_rpc/v1/environment.proto)

# The messages, and their conversion to and from the core's types. It does not need gRPC.
add_library(shoal_proto convert.cc transport.cc ${protos})
protobuf_generate(TARGET shoal_proto PROTOS ${protos} grpc/health/v1/health.proto IMPORT_DIRS .)
target_include_directories(shoal_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(shoal_proto PUBLIC shoal_core protobuf::libprotobuf)

add_library(shoal_recording recording.cc)
target_link_libraries(shoal_recording PUBLIC shoal_core PRIVATE shoal_proto sqlite3 zstd)
