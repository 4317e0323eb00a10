#include <fmt/core.h>

#include "model/gpu_target.hpp"
#include "wheel/audit/audit.hpp"

namespace wheelgrid {
namespace {

Strings targets_of(const GpuCode& code) {
  Strings targets;
  for (const auto& entry : code) targets.push_back(entry.first);
  return targets;
}

/// Code built with no feature, such as plain gfx90a, serves either setting of it.
bool provides(const std::string& found, const std::string& declared) {
  const Strings has = split(found, ':');
  const Strings wanted = split(declared, ':');
  if (has[0] != wanted[0]) return false;
  return wanted.size() == 1 || std::all_of(has.begin() + 1, has.end(), [&](const auto& feature) {
           return contains(wanted, feature);
         });
}

Strings lacking(const Strings& declared, const GpuCode& code) {
  Strings missing = declared;
  std::erase_if(missing, [&](const std::string& target) {
    return std::any_of(code.begin(), code.end(),
                       [&](const auto& found) { return provides(found.first, target); });
  });
  return missing;
}

void check_runtime(AuditReport& report, const Accel& accel) {
  for (const Library& library : report.contents.libraries) {
    for (const std::string& needed : library.needed) {
      const bool cuda = needed.starts_with("libcudart.so.");
      if (!cuda && !needed.starts_with("libamdhip64.so.")) continue;
      if (accel.kind == (cuda ? Accel::Kind::cuda : Accel::Kind::rocm) &&
          split(needed, '.').at(2) == std::to_string(accel.major)) {
        continue;
      }
      report.problems.push_back({"gpu-runtime", fmt::format("{} needs {}, but the wheel is for {}",
                                                            library.path, needed, accel.tag())});
    }
  }
}

void check_targets(AuditReport& report, const Accel& accel, const Strings& gpu_archs) {
  const bool cuda = accel.kind == Accel::Kind::cuda;
  const auto is_foreign = [&](const auto& entry) { return entry.first.starts_with("gfx") == cuda; };
  GpuCode code = report.gpu_code();
  std::erase_if(code, is_foreign);
  if (code.empty()) {
    report.problems.push_back(
        {"gpu-code", fmt::format("it has no {} device code", cuda ? "CUDA" : "HIP")});
    return;
  }
  const Strings declared = code_targets(gpu_archs);
  const Strings absent = lacking(declared, code);
  for (const Library& library : report.contents.libraries) {
    if (std::all_of(library.gpu_code.begin(), library.gpu_code.end(), is_foreign)) continue;
    const Strings missing = lacking(declared, library.gpu_code);
    if (missing.empty()) continue;
    (absent.empty() ? report.warnings : report.problems)
        .push_back(
            {"gpu-code", fmt::format("{} has no code for {}; it has {}", library.path,
                                     join(missing, " "), join(targets_of(library.gpu_code), " "))});
  }
}

void check_card(AuditReport& report, const GpuCard& card) {
  const Strings targets = targets_of(report.gpu_code());
  report.card_support = support_for(card, targets);
  if (report.card_support == GpuSupport::none) {
    report.problems.push_back(
        {"gpu-card", fmt::format("it does not run on {}; it has {}", card.name,
                                 targets.empty() ? "no GPU code" : join(targets, " "))});
    return;
  }
  for (const Library& library : report.contents.libraries) {
    if (library.gpu_code.empty() ||
        support_for(card, targets_of(library.gpu_code)) != GpuSupport::none)
      continue;
    report.warnings.push_back(
        {"gpu-card", fmt::format("{} does not run on {}", library.path, card.name)});
  }
}

/// Holds some of the wheel's libraries to a toolkit and its targets.
void check_libraries(AuditReport& report, std::vector<Library> libraries,
                     const std::optional<Accel>& accel, const Strings& gpu_archs,
                     const std::string& prefix) {
  AuditReport some{.contents = {.libraries = std::move(libraries)}};
  if (accel) check_runtime(some, *accel);
  if (accel && accel->has_toolkit()) {
    check_targets(some, *accel, gpu_archs);
  } else if (!gpu_archs.empty()) {
    const bool amd = gpu_archs[0].starts_with("gfx");
    check_targets(some, {amd ? Accel::Kind::rocm : Accel::Kind::cuda}, gpu_archs);
  }
  for (const Finding& f : some.problems) report.problems.push_back({f.check, prefix + f.message});
  for (const Finding& f : some.warnings) report.warnings.push_back({f.check, prefix + f.message});
}

}  // namespace

const PartOutput* builder_of(const Library& library, const std::vector<PartOutput>& parts) {
  std::vector<const PartOutput*> named;
  // A part comes after those that it needs, whose files it may only pass on.
  for (const PartOutput& part : parts) {
    for (const auto& [name, digest] : part.files) {
      if (digest == library.sha256) return &part;
      if (fs::path(name).filename() == fs::path(library.path).filename()) named.push_back(&part);
    }
  }
  return named.size() == 1 ? named[0] : nullptr;
}

void audit_gpu_code(AuditReport& report, const Expectations& expected) {
  std::map<const PartOutput*, std::vector<Library>> by_part;
  std::vector<Library> own;
  for (const Library& library : report.contents.libraries) {
    const PartOutput* part = builder_of(library, expected.parts);
    if (part != nullptr) by_part[part].push_back(library);
    if (part == nullptr || (expected.accel && part->accel.tag() == expected.accel->tag())) {
      own.push_back(library);
    }
  }
  for (const auto& [part, libraries] : by_part) {
    check_libraries(report, libraries, part->accel, part->gpu_archs, "from " + part->name + ": ");
  }
  check_libraries(report, own, expected.accel, expected.gpu_archs, "");

  if (expected.card) check_card(report, *expected.card);
}

}  // namespace wheelgrid
