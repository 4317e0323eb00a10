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
function(wheelgrid_library folder)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM ARG_USES PREPEND wheelgrid_)
  add_library(wheelgrid_${folder} STATIC ${sources})
  target_include_directories(wheelgrid_${folder} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(wheelgrid_${folder} PUBLIC ${ARG_USES} fmt::fmt PRIVATE ${ARG_LINKS})
  wheelgrid_warnings(wheelgrid_${folder})
endfunction()

# Writes the files of a folder to `output` as C++ {name, text} pairs, so that the binary needs no
# data files. Done while configuring, so that clang-tidy finds the result before any build.
function(wheelgrid_embed folder output)
  file(GLOB files CONFIGURE_DEPENDS "${folder}/*.sh" "${folder}/*.py")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  file(WRITE "${output}.new" "")
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME)
    file(READ "${file}" text)
    file(APPEND "${output}.new" "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(COPY_FILE "${output}.new" "${output}" ONLY_IF_DIFFERENT)
endfunction()
