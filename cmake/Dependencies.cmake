# scripts/setup installs these from the distribution, and scripts/packaging from conda-forge.
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Or its core.h would no longer have fmt::format.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(tomlplusplus REQUIRED)
find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(SQLite3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
foreach(library zip isal zstd lz4)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET lib${library})
endforeach()

# The agent is static, and marks itself so. Everything else links these two as shared libraries.
find_library(STATIC_CRYPTO libcrypto.a REQUIRED)
find_library(STATIC_ZSTD libzstd.a REQUIRED)
set(is_static "$<BOOL:$<TARGET_PROPERTY:WHEELGRID_STATIC>>")
add_library(crypto_and_zstd INTERFACE)
target_include_directories(crypto_and_zstd SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR} ${zstd_INCLUDE_DIRS})
target_link_libraries(crypto_and_zstd INTERFACE
  "$<IF:${is_static},${STATIC_CRYPTO},OpenSSL::Crypto>" "$<IF:${is_static},${STATIC_ZSTD},PkgConfig::zstd>")

# Boost.Process is header-only before 1.86.
add_library(boost_process INTERFACE)
target_link_libraries(boost_process INTERFACE Boost::headers Threads::Threads)
if(Boost_VERSION VERSION_GREATER_EQUAL 1.86)
  find_package(Boost CONFIG REQUIRED COMPONENTS process)
  target_link_libraries(boost_process INTERFACE Boost::process)
else()
  target_compile_definitions(boost_process INTERFACE BOOST_PROCESS_USE_STD_FS)
endif()
