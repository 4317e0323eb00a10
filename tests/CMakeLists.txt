find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS "*/*_test.cpp")
add_executable(unit_tests ${sources} fuzz/targets.cpp)
set_source_files_properties(fuzz/corpus_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            "WHEELGRID_CORPUS=\"${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus\"")
target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE wheelgrid_cli GTest::gmock_main ${RAPIDCHECK})
# Optimising assertions doubles the time to compile them, and gains nothing.
target_compile_options(unit_tests PRIVATE -O0)
wheelgrid_warnings(unit_tests)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60)
