# From the bottom up: a folder uses only those before it. docs/architecture.md says what each does.
wheelgrid_library(base LINKS boost_process OpenSSL::Crypto tomlplusplus::tomlplusplus)
set_source_files_properties(base/process.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
wheelgrid_library(model USES base LINKS nlohmann_json::nlohmann_json)

wheelgrid_library(matrix USES model LINKS nlohmann_json::nlohmann_json)
wheelgrid_library(source USES base LINKS LibArchive::LibArchive)
wheelgrid_library(engine USES model)
wheelgrid_library(wheel USES model LINKS PkgConfig::zip PkgConfig::isal OpenSSL::Crypto)
wheelgrid_library(store USES model LINKS SQLite::SQLite3)
target_compile_definitions(wheelgrid_store PRIVATE WHEELGRID_VERSION="${PROJECT_VERSION}")

wheelgrid_library(transfer USES source store LINKS nlohmann_json::nlohmann_json)
wheelgrid_library(environment USES engine source store LINKS nlohmann_json::nlohmann_json)
wheelgrid_embed("${CMAKE_CURRENT_SOURCE_DIR}/environment/scripts"
                "${CMAKE_CURRENT_BINARY_DIR}/generated/job_scripts.inc")
target_include_directories(wheelgrid_environment PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

wheelgrid_library(plan USES matrix)
wheelgrid_library(resolve USES environment transfer)
wheelgrid_library(audit USES wheel
                  LINKS PkgConfig::zstd PkgConfig::lz4 ZLIB::ZLIB nlohmann_json::nlohmann_json)

wheelgrid_library(steps USES audit environment matrix)
wheelgrid_library(run USES plan resolve steps)
wheelgrid_library(publish USES run LINKS nlohmann_json::nlohmann_json)
wheelgrid_library(slurm USES run LINKS nlohmann_json::nlohmann_json)
wheelgrid_library(github USES run LINKS PkgConfig::yaml nlohmann_json::nlohmann_json)
wheelgrid_library(report USES publish LINKS nlohmann_json::nlohmann_json)
wheelgrid_library(cli USES github report slurm)

add_executable(wheelgrid cli/main.cpp)
target_link_libraries(wheelgrid PRIVATE wheelgrid_cli CLI11::CLI11)
target_compile_definitions(wheelgrid PRIVATE WHEELGRID_VERSION="${PROJECT_VERSION}")
set_target_properties(wheelgrid PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
wheelgrid_warnings(wheelgrid)

