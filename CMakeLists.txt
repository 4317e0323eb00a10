cmake_minimum_required(VERSION 3.22)
project(wheelgrid VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(WHEELGRID_TESTS "Build the unit tests" ON)
option(WHEELGRID_WERROR "Treat warnings as errors" "$ENV{WHEELGRID_WERROR}")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Dependencies)
include(Libraries)

add_subdirectory(src)
if(WHEELGRID_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
