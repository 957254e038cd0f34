trainmark_test(models trainmark_models)
target_compile_definitions(models_test PRIVATE LAYERS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/layers")
include(verify.cmake)
