# From the bottom up. docs/architecture.md says what each folder does.
set(json nlohmann_json::nlohmann_json)
add_compile_definitions(WHEELGRID_VERSION="${PROJECT_VERSION}")

# These three link no outside library, so that the agent can be static.
wheelgrid_library(base)
wheelgrid_library(compile USES base)
wheelgrid_library(agent WAITS USES compile LINKS ${json})
add_executable(agent agent/main.cpp)
# Before glibc 2.34, a static program crashes unless it has all of libpthread.
target_link_libraries(agent PRIVATE wheelgrid_agent -Wl,--whole-archive pthread -Wl,--no-whole-archive)
target_link_options(agent PRIVATE -static -s -Wl,--gc-sections)
wheelgrid_warnings(agent)

wheelgrid_library(util USES base LINKS boost_process OpenSSL::Crypto tomlplusplus::tomlplusplus)
target_link_libraries(wheelgrid_util PUBLIC fmt::fmt)
wheelgrid_library(model USES util)

# Each file of toolchain/providers is a provider of that name.
file(GLOB providers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/toolchain/providers"
     toolchain/providers/*.cpp)
list(TRANSFORM providers REPLACE "\\.cpp$" "")
list(JOIN providers "," provider_names)
list(TRANSFORM providers REPLACE "(.+)" "PROVIDER(\\1)")
list(JOIN providers "\n" provider_rows)

wheelgrid_library(config USES model LINKS ${json})
target_compile_definitions(wheelgrid_config PRIVATE WHEELGRID_PROVIDERS="${provider_names}")
wheelgrid_library(format USES config LINKS ${json})
wheelgrid_library(matrix USES format)
wheelgrid_library(plan USES matrix)
wheelgrid_library(schedule USES plan)

wheelgrid_library(source USES model LINKS LibArchive::LibArchive)
wheelgrid_library(engine WAITS USES model)
wheelgrid_library(wheel USES model LINKS PkgConfig::zip PkgConfig::isal OpenSSL::Crypto)
wheelgrid_library(audit USES wheel LINKS PkgConfig::zstd PkgConfig::lz4 ZLIB::ZLIB ${json})
foreach(table IN ITEMS libc python)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS audit/tables/${table}.txt)
  file(READ audit/tables/${table}.txt names)
  wheelgrid_generate(wheelgrid_audit ${table}.inc "R\"table(${names})table\"\n")
endforeach()
wheelgrid_library(store USES format LINKS SQLite::SQLite3)
wheelgrid_library(transfer WAITS USES source store)
wheelgrid_library(cache WAITS USES engine transfer)

wheelgrid_library(toolchain WAITS USES agent cache LINKS ${json})
wheelgrid_generate(wheelgrid_toolchain providers.inc "${provider_rows}\n")

wheelgrid_library(environment WAITS USES toolchain)
# The binary holds the agent and its scripts, and so needs no data files.
set(agent_scripts "${CMAKE_CURRENT_SOURCE_DIR}/agent/scripts")
set_source_files_properties(environment/embedded.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS "WHEELGRID_AGENT=\"$<TARGET_FILE:agent>\";WHEELGRID_SCRIPTS=\"${agent_scripts}\""
  OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/agent;${agent_scripts}/backend.py;${agent_scripts}/pretend.py;${agent_scripts}/set_rpaths.py;${agent_scripts}/torch_facts.py")
add_dependencies(wheelgrid_environment agent)

wheelgrid_library(resolve WAITS USES environment)
wheelgrid_library(steps WAITS USES audit environment LINKS ${json})
wheelgrid_library(executors WAITS USES schedule steps)
wheelgrid_library(run WAITS USES executors resolve)
wheelgrid_library(publish WAITS USES matrix toolchain wheel LINKS OpenSSL::Crypto ${json})
wheelgrid_library(github WAITS USES schedule LINKS PkgConfig::yaml ${json})
wheelgrid_library(app WAITS USES github publish run)
wheelgrid_library(report USES app LINKS ${json})
wheelgrid_library(cli WAITS USES report LINKS CLI11::CLI11)

add_executable(wheelgrid cli/main.cpp)
target_link_libraries(wheelgrid PRIVATE wheelgrid_cli)
set_target_properties(wheelgrid PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
wheelgrid_warnings(wheelgrid)
