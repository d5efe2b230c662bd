find_library(TORCH_CPU torch_cpu REQUIRED)
find_library(C10 c10 REQUIRED)

# A learner is a folder that holds a learner.cc.
shoal_list_folders(learners.inc SHOAL_LEARNER learner.cc)
file(GLOB texts CONFIGURE_DEPENDS */*.yaml)
shoal_embed(${texts})
file(GLOB sources CONFIGURE_DEPENDS */*.cc)
add_library(shoal_learners ${sources})
target_link_libraries(shoal_learners PUBLIC shoal_cli shoal_models absl::crc32c
                      nlohmann_json::nlohmann_json ${TORCH_CPU} ${C10}
                      PRIVATE indicators::indicators)

add_executable(shoal-train main.cc)
target_link_libraries(shoal-train PRIVATE shoal_learners)
add_dependencies(programs shoal-train)
