#include <fmt/core.h>

#include "agent/compile/launcher.hpp"
#include "agent/headers.hpp"
#include "agent/rocm_tools.hpp"
#include "agent/session.hpp"
#include "job/toolchain/conda/layout.hpp"
#include "job/toolchain/link_libraries.hpp"
#include "job/toolchain/managed/layouts.hpp"
#include "model/toolkit_recipe.hpp"

namespace wheelgrid {
namespace {

// AMD's own package files need those of its whole runtime. These offer the same targets.

constexpr const char* hip_config = R"(include(CMakeFindDependencyMacro)
get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(_hip hip HIP)
  set(${_hip}_INCLUDE_DIR "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${_hip}_INCLUDE_DIRS "${HIP_PACKAGE_PREFIX_DIR}/include")
  set(${_hip}_LIB_INSTALL_DIR "${HIP_PACKAGE_PREFIX_DIR}/lib")
  set(${_hip}_BIN_INSTALL_DIR "${HIP_PACKAGE_PREFIX_DIR}/bin")
  set(${_hip}_HIPCC_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipcc")
  set(${_hip}_HIPCONFIG_EXECUTABLE "${HIP_PACKAGE_PREFIX_DIR}/bin/hipconfig")
  set(${_hip}_LIBRARIES hip::host hip::device)
  set(${_hip}_LIBRARY hip::host hip::device)
endforeach()
set(HIP_PLATFORM amd)
set(HIP_RUNTIME rocclr)
set(HIP_COMPILER clang)
set(GPU_TARGETS "$ENV{GPU_TARGETS}" CACHE STRING "AMD GPU targets to compile for")
if(NOT TARGET hip::amdhip64)
  add_library(hip::amdhip64 SHARED IMPORTED)
  set_target_properties(hip::amdhip64 PROPERTIES
    IMPORTED_LOCATION "${hip_LIB_INSTALL_DIR}/libamdhip64.so"
    INTERFACE_INCLUDE_DIRECTORIES "${hip_INCLUDE_DIR}")
  add_library(hip::host INTERFACE IMPORTED)
  set_target_properties(hip::host PROPERTIES
    INTERFACE_LINK_LIBRARIES hip::amdhip64
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)
  add_library(hip::device INTERFACE IMPORTED)
  set_target_properties(hip::device PROPERTIES
    INTERFACE_LINK_LIBRARIES hip::host
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x hip>"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:--hip-link>")
  foreach(_target IN LISTS GPU_TARGETS)
    set_property(TARGET hip::device APPEND PROPERTY
      INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=${_target}>")
    set_property(TARGET hip::device APPEND PROPERTY
      INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:--offload-arch=${_target}>")
  endforeach()
endif()
)";

constexpr const char* hip_lang_config = R"(set(HIP_RUNTIME rocclr)
set(HIP_COMPILER clang)
if(NOT TARGET hip-lang::device)
  get_filename_component(_hip_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(hip-lang::device INTERFACE IMPORTED)
  set_target_properties(hip-lang::device PROPERTIES
    INTERFACE_LINK_LIBRARIES "${_hip_root}/lib/libamdhip64.so"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:--hip-link>"
    INTERFACE_COMPILE_DEFINITIONS "$<$<COMPILE_LANGUAGE:HIP>:__HIP_ROCclr__=1>")
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
)";

constexpr const char* hiprtc_config = R"(if(NOT TARGET hiprtc::hiprtc)
  get_filename_component(_hip_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(hiprtc::hiprtc SHARED IMPORTED)
  set_target_properties(hiprtc::hiprtc PROPERTIES
    IMPORTED_LOCATION "${_hip_root}/lib/libhiprtc.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_hip_root}/include")
endif()
)";

constexpr const char* config_version = R"(
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
)";

void write_in(const Owned& layer, const fs::path& name, const std::string& text,
              unsigned mode = 0644) {
  fs::create_directories((layer / name).path().parent_path());
  (layer / name).write(text, mode);
}

/// The headers may be of a later release. Code must take the branches for this one.
void state_version(const Owned& layer, const Strings& version) {
  const Strings names = {"HIP_VERSION_MAJOR", "HIP_VERSION_MINOR", "HIP_VERSION_PATCH"};
  const Owned header = layer / "include/hip/hip_version.h";
  Strings lines = split(read_file(header.path()), '\n');
  std::string for_clang;
  for (std::size_t part = 0; part < names.size(); ++part) {
    const std::string definition = "#define " + names[part] + ' ';
    for (std::string& line : lines) {
      if (line.starts_with(definition)) line = definition + version.at(part);
    }
    for_clang += fmt::format("{}={}\n", names[part], version.at(part));
  }
  header.write(join(lines, "\n"));
  write_in(layer, "share/hip/version", for_clang);
  write_in(layer, ".info/version", fmt::format("{}.{}.0\n", version[0], version[1]));
}

void write_cmake_packages(const Owned& layer, const std::string& version) {
  for (const auto& [name, text] :
       {std::pair("hip", hip_config), std::pair("hip-lang", hip_lang_config),
        std::pair("hiprtc", hiprtc_config)}) {
    write_in(layer, fmt::format("lib/cmake/{0}/{0}-config.cmake", name), text);
    write_in(layer, fmt::format("lib/cmake/{0}/{0}-config-version.cmake", name),
             fmt::format("set(PACKAGE_VERSION {}){}", version, config_version));
  }
}

/// Builds call these by their paths. Each leads to a command that the job's agent writes.
void write_programs(const Owned& layer, bool for_container) {
  const std::string bin = for_container ? std::string(job_mount_point) + "/bin/" : "";
  const auto forward = [&](const std::string& command) {
    return fmt::format("#!/bin/sh\nexec {}{} \"$@\"\n", bin, command);
  };
  const fs::path& folder = layer.path();
  for (const std::string suffix : {"", "++"}) {
    const std::string command = hip_clang_command + suffix;
    write_in(layer, "llvm/bin/clang" + suffix,
             for_container ? launcher_text("clang", bin + command) : forward(command), 0755);
    for (const char* place : {"bin/amdclang", "llvm/bin/amdclang"})
      link_if_free(folder / ("llvm/bin/clang" + suffix), folder / (place + suffix));
  }
  for (const char* name : {"hipcc", "hipconfig"})
    write_in(layer, fs::path("bin") / name, forward(fmt::format("{} {}", rocm_command, name)),
             0755);
  for (const fs::path& tool : entries_of(folder / rocm_conda_folder / "bin")) {
    if (matches_any(tool.filename(), {"lld", "ld.lld", "llvm-*", "clang-offload-*"}))
      link_if_free(tool, folder / "llvm/bin" / tool.filename());
  }
  link_if_free(folder / "llvm", folder / "lib/llvm");
}

}  // namespace

void finish_rocm(const Owned& layer, bool for_container) {
  const fs::path conda = layer.path() / rocm_conda_folder;
  // As in libamdhip64.so.6.1.40091-7115f2e.
  const Strings words =
      tokens(fs::canonical(conda / "lib/libamdhip64.so").filename().string(), ".-");
  const Strings version = {words.at(2), words.at(3), words.at(4)};
  state_version(layer, version);
  date_headers(layer.path() / "include");
  write_cmake_packages(layer, join(version, "."));
  for (const std::string name : {"lib/libamdhip64.so", "lib/libhiprtc.so"})
    write_in(layer, name, stub_library(read_file(conda / name), Arch::x86_64));
  link_if_free(conda / "lib/amdgcn", layer.path() / "amdgcn");
  write_programs(layer, for_container);
}

void use_rocm(const fs::path& folder, const Installation& job) {
  Tools& tools = job.tools;
  const fs::path conda = folder / rocm_conda_folder;
  tools.toolkit = folder;
  tools.test_libraries.push_back(conda / "lib");
  tools.variables["HIP_PATH"] = folder;
  // Version 5 is the newest that every runtime of ROCm 6 loads.
  const std::string options = job.add_file(
      "hip.cfg", fmt::format("\"--rocm-path={0}\"\n\"-B{0}/llvm/bin\"\n-mcode-object-version=5\n",
                             folder.string()));
  tools.hip_clang = {"env", "CLANG_NO_DEFAULT_CONFIG=1",
                     conda / fmt::format("bin/clang-{}", rocm_llvm), "--config=" + options,
                     tools.clang_options.empty() ? "--target=x86_64-linux-gnu"
                                                 : "--config=" + tools.clang_options};
  // hip::device has the cell's own clang compile HIP. One before 16 takes a single such file.
  const Compiler& compiler = job.recipe.target.compiler;
  if (tools.cc.empty() || compiler.family != Compiler::Family::clang ||
      (compiler.major != 0 && compiler.major < 16))
    return;
  for (Strings* command : {&tools.cc, &tools.cxx}) command->push_back("--config=" + options);
}

}  // namespace wheelgrid
