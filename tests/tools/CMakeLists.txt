add_subdirectory(cli)
add_subdirectory(cli_on_gpu)
add_subdirectory(cli_together)
add_subdirectory(doctor)

add_test(NAME tools/setup COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup-test)
