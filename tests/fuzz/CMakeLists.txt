add_executable(fuzzer main.cpp targets.cpp)
target_include_directories(fuzzer PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzzer PRIVATE wheelgrid_audit wheelgrid_matrix)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
