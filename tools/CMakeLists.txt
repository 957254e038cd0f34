add_subdirectory(doctor)
add_subdirectory(cli)
add_subdirectory(dev/many_cores)
add_subdirectory(dev/micro)
