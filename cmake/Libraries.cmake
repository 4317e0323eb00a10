function(wheelgrid_warnings target)
  # Designated initialisers leave out the fields whose defaults are meant.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # A false alarm inside std::string (GCC bug 105329).
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  if(WHEELGRID_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Makes src/<folder> a library. USES names other folders, LINKS outside libraries.
#
# src/ itself is on no include path. Each library has a folder that holds only a link to its own
# sources, and passes that on to those that use it, so an include from any other does not compile.
# A folder can use only those that are declared before it.
#
# Each of its subfolders compiles by itself, as the target wheelgrid_<folder>_<subfolder>, and so do
# its own files, as wheelgrid_<folder>_own. WAITS names those that spend their time waiting for
# programs and disks. They are optimised less, which takes half as long to compile.
function(wheelgrid_library folder)
  cmake_parse_arguments(ARG "" "" "USES;LINKS;WAITS" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND wheelgrid_)
  foreach(lower IN LISTS ARG_USES)
    if(NOT TARGET ${lower})
      message(FATAL_ERROR "${folder} uses ${lower}, which is not below it")
    endif()
  endforeach()

  set(top "${PROJECT_SOURCE_DIR}/src/${folder}")
  set(headers "${PROJECT_BINARY_DIR}/layers/${folder}/src")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${top}" "${headers}/${folder}" SYMBOLIC)
  add_library(wheelgrid_${folder} STATIC)
  target_include_directories(wheelgrid_${folder} PUBLIC "${headers}")
  target_link_libraries(wheelgrid_${folder} PUBLIC ${ARG_USES})

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${top}" "${top}/*.cpp")
  list(REMOVE_ITEM sources main.cpp)
  foreach(source IN LISTS sources)
    set(part own)
    if(source MATCHES "^([a-z]+)/")
      set(part ${CMAKE_MATCH_1})
    endif()
    set(target wheelgrid_${folder}_${part})
    if(NOT TARGET ${target})
      add_library(${target} OBJECT)
      target_include_directories(${target} PRIVATE "${headers}")
      target_link_libraries(${target} PRIVATE ${ARG_USES} ${ARG_LINKS})
      target_link_libraries(wheelgrid_${folder} PRIVATE ${target})
      if(part IN_LIST ARG_WAITS)
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
      endif()
      wheelgrid_warnings(${target})
    endif()
    target_sources(${target} PRIVATE "${top}/${source}")
  endforeach()
endfunction()

# Writes `text` to generated/<name> unless it is there. Done while configuring, so that clang-tidy
# finds the file before any build.
function(wheelgrid_generate target name text)
  set(folder "${PROJECT_BINARY_DIR}/generated/${target}")
  file(CONFIGURE OUTPUT "${folder}/${name}" CONTENT "@text@" @ONLY)
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
