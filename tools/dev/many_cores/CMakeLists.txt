if(TARGET trainmark_many_cores)
  add_executable(trainmark-many-cores main.cpp)
  target_link_libraries(trainmark-many-cores PRIVATE trainmark_many_cores trainmark_command)
endif()
