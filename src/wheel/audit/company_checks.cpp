// What a wheel does to the process that loads it, and whether it is the variant that it claims.
#include <fmt/core.h>

#include "wheel/audit/audit.hpp"

namespace wheelgrid {
namespace {

void check_openmp(AuditReport& report) {
  const Library* first = nullptr;
  for (const Library& library : report.contents.libraries) {
    if (!library.symbols->has("GOMP_parallel") || !library.symbols->has("omp_get_max_threads"))
      continue;
    const bool has_torchs = links_torch(report.contents);
    if (has_torchs || (first != nullptr && first->sha256 != library.sha256)) {
      report.warnings.push_back(
          {"openmp", fmt::format("{} is a second OpenMP beside {}, and their threads fight over "
                                 "the cores; link only that one",
                                 library.path, has_torchs ? "torch's" : first->path)});
    }
    if (first == nullptr) first = &library;
  }
}

void check_driver(AuditReport& report, const Expectations& expected) {
  if (cuda_major_of(report.contents, expected.accel) != 12) return;
  for (const Library& library : report.contents.libraries) {
    if (!library.fatbin.has_zstd) continue;
    report.warnings.push_back(
        {"driver",
         library.path +
             " has GPU code packed with zstd, which needs driver 550 (CUDA 12.4), where CUDA 12 "
             "otherwise runs on 525; for older drivers, leave out --compress-mode"});
  }
}

void check_libc(AuditReport& report) {
  if (!report.contents.is_for_musl()) return;
  const Strings glibcs = tokens("libc.so.6 libstdc++.so.6 libgcc_s.so.1");
  for (const Library& library : report.contents.libraries) {
    const auto found = std::find_first_of(library.needed.begin(), library.needed.end(),
                                          glibcs.begin(), glibcs.end());
    if (found == library.needed.end()) continue;
    report.warnings.push_back(
        {"libc",
         fmt::format(
             "{} needs {}, which a system with musl may lack; build it there, and bundle that",
             library.path, *found)});
  }
}

void check_variant(AuditReport& report, const Accel& accel) {
  const bool is_cuda = accel.kind == Accel::Kind::cuda;
  const auto warn = [&](const std::string& who, const std::string& what) {
    report.warnings.push_back(
        {"variant", fmt::format("{} needs {}, but the wheel is for {}, so its users get or lack "
                                "another variant's libraries; "
                                "have the build follow $CU_VERSION",
                                who, what, accel.tag())});
  };
  for (const std::string& line : report.contents.requirements) {
    const std::string package = lower(line.substr(0, line.find_first_of(" <>=~!([;")));
    const bool is_own =
        is_cuda && matches_any(package, {("*[-_]cu" + std::to_string(accel.major)).c_str(),
                                         ("*cuda" + std::to_string(accel.major) + 'x').c_str()});
    if (!is_own && !glob_matches("*;*extra*", line) &&
        matches_any(package, {"*[-_]cu1[0-9]", "*[-_]cuda1[0-9]x"}))
      warn("METADATA", package);
  }
  for (const Library& library : report.contents.libraries) {
    for (const std::string& name : library.needed) {
      const bool has_cudas_version =
          matches_any(name, {"libcublas*.so.1[0-9]", "libnvrtc.so.1[0-9]*"});
      const bool is_other_cuda =
          has_cudas_version &&
          !(is_cuda && glob_matches(fmt::format("*.so.{}*", accel.major), name));
      if (is_other_cuda ||
          (!is_cuda && matches_any(name, {"libc10_cuda.so", "libtorch_cuda.so"})) ||
          (accel.kind != Accel::Kind::rocm &&
           matches_any(name, {"libc10_hip.so", "libtorch_hip.so"})))
        warn(library.path, name);
    }
  }
}

}  // namespace

bool links_torch(const WheelContents& wheel) {
  return wheel.name && wheel.name->project != "torch" &&
         std::any_of(wheel.libraries.begin(), wheel.libraries.end(), [](const Library& library) {
           return contains(library.needed, "libtorch_cpu.so") ||
                  contains(library.needed, "libtorch.so") || contains(library.needed, "libc10.so");
         });
}

void audit_company(AuditReport& report, const Expectations& expected, const WheelName& name) {
  for (const Library& library : report.contents.libraries)
    report.warnings.insert(report.warnings.end(), library.hazards.begin(), library.hazards.end());
  if (!expected.native_sources.empty() && !report.contents.libraries.empty()) {
    report.warnings.push_back(
        {"cpu", expected.native_sources +
                    " was compiled for the CPU of the machine that built it (-march=native), "
                    "and dies of an illegal instruction on others; turn that flag off"});
  }
  check_openmp(report);
  check_driver(report, expected);
  check_libc(report);
  if (expected.accel && expected.parts.empty()) check_variant(report, *expected.accel);
  if (lower(name.project) == "unknown" ||
      matches_any(name.version, {"0", "0.0.0", "0.0.0[+.]*", "0+*", "0.1.dev*+g*", "*unknown*"})) {
    report.warnings.push_back(
        {"version", fmt::format("it is {} {}, as when a build cannot find its version, so "
                                "installers prefer any other; "
                                "build from a checkout with its tags, or set release.version",
                                name.project, name.version)});
  }
}

}  // namespace wheelgrid
