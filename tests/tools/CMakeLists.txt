add_subdirectory(cli)
add_subdirectory(cli_on_gpu)
add_subdirectory(cli_together)
add_subdirectory(doctor)
