# All of `publish` would bring the agent, which is static and so takes no sanitizer.
add_executable(fuzzer main.cpp targets.cpp "${PROJECT_SOURCE_DIR}/src/publish/signature.cpp")
target_include_directories(fuzzer PRIVATE "${PROJECT_SOURCE_DIR}/tests"
                           "${PROJECT_BINARY_DIR}/layers/publish/src")
target_link_libraries(fuzzer PRIVATE wheelgrid_wheel wheelgrid_matrix OpenSSL::Crypto
                      nlohmann_json::nlohmann_json)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
