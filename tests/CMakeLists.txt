find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS "*/*_test.cpp" "*/*/*_test.cpp" "support/*.cpp")
add_executable(unit_tests ${sources} fuzz/targets.cpp)
# In two halves, one for each core of a small machine.
list(LENGTH sources count)
math(EXPR half "${count} / 2 + 1")
set_target_properties(unit_tests PROPERTIES UNITY_BUILD_BATCH_SIZE ${half})
target_compile_definitions(unit_tests PRIVATE WHEELGRID_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE wheelgrid_cli GTest::gmock_main ZLIB::ZLIB ${RAPIDCHECK})
# Optimising assertions doubles the time to compile them, and gains nothing.
target_compile_options(unit_tests PRIVATE -O0)
wheelgrid_warnings(unit_tests)

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
