trainmark_library(suites trainmark_core trainmark_text)
target_link_libraries(trainmark_suites PRIVATE nlohmann_json::nlohmann_json)

file(GLOB classic_files CONFIGURE_DEPENDS classic/expected/*.json)
trainmark_embed(trainmark_suites classic_expected_file ${classic_files})
file(GLOB modern_files CONFIGURE_DEPENDS modern/expected/*.json)
trainmark_embed(trainmark_suites modern_expected_file ${modern_files})
file(GLOB micro_files CONFIGURE_DEPENDS micro/expected/*.json classic/expected/tolerances.json)
trainmark_embed(trainmark_suites micro_expected_file ${micro_files})
