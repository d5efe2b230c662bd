file(GLOB library CONFIGURE_DEPENDS cpp/*.cc)
add_library(shoal_client ${library})
target_link_libraries(shoal_client PUBLIC shoal_controllers
                      PRIVATE shoal_proto gRPC::grpc++ utf8_range::utf8_validity xxhash)

file(GLOB page CONFIGURE_DEPENDS viewer/page/*)
shoal_embed(${page})
file(GLOB viewer CONFIGURE_DEPENDS viewer/*.cc)
add_library(shoal_viewer ${viewer})
target_link_libraries(shoal_viewer PUBLIC shoal_client shoal_recording
                      PRIVATE shoal_proto nlohmann_json::nlohmann_json)
# The page's calls are few, and optimising their libraries would take longer than they ever run.
target_compile_options(shoal_viewer PRIVATE -O1)
set_source_files_properties(viewer/sites.cc viewer/web.cc PROPERTIES COMPILE_OPTIONS -O0)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cc papers/*.cc)
add_library(shoal_cli ${commands})
target_link_libraries(shoal_cli PUBLIC shoal_viewer nlohmann_json::nlohmann_json
                      PRIVATE shoal_proto CLI11::CLI11 absl::log_initialize absl::log_globals)
target_compile_definitions(shoal_cli PRIVATE SHOAL_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising it would take longer than it will ever run.
target_compile_options(shoal_cli PRIVATE -O0)

add_executable(shoal main.cc)
target_link_libraries(shoal PRIVATE shoal_cli)
add_dependencies(programs shoal)

# The programs find the pretrained policies at ../share/shoal, in the build as in an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/shoal)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/learners/pretrained ${PROJECT_BINARY_DIR}/share/shoal/pretrained
     SYMBOLIC)
