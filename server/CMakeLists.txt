file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(exchange|main|metrics|program|protection|service)\\.cc$")
add_library(shoal_gym ${sources})
target_link_libraries(shoal_gym PUBLIC shoal_scenarios shoal_proto shoal_recording 
                      PRIVATE xxhash crypto absl::time)

add_library(shoal_service exchange.cc metrics.cc program.cc protection.cc service.cc)
target_link_libraries(shoal_service PUBLIC shoal_gym
                      PRIVATE gRPC::grpc++ gRPC::grpc++_reflection CLI11::CLI11
                              absl::log_initialize absl::log_globals ssl crypto)
# Optimising the flag parser and the HTTP server would take longer than they will ever run.
set_source_files_properties(metrics.cc program.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(shoal-server main.cc)
target_link_libraries(shoal-server PRIVATE shoal_service)
add_dependencies(programs shoal-server)
