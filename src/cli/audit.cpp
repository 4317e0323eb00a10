#include "audit/audit.hpp"

#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "model/gpu_target.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {
namespace {

/// Empty for an option that was not given.
template <typename Parse>
auto option(const char* name, const std::string& text, const Parse& parse,
            const std::string& hint) {
  auto value = parse(lower(trim(text)));
  if (text.empty() || value) return value;
  throw Error(fmt::format("{} cannot be \"{}\"", name, text), hint, Fault::usage);
}

Expectations expectations(const AuditArguments& given) {
  Expectations expected{
      .settings = {.manylinux =
                       option("--manylinux", given.manylinux, parse_manylinux, "write it as 2_28")
                           .value_or(0),
                   .max_size =
                       option("--max-size", given.max_size, parse_size, "give a unit, as in 100MB")
                           .value_or(0),
                   .require_symbols = given.symbols,
                   .external = given.external,
                   .skip = given.skip},
      .accel = option("--accel", given.accel, parse_accel, "write cpu, cu126 or rocm6.2"),
      .card = option("--gpu", given.gpu, parse_gpu_card,
                     "write 8.6, gfx942 or a model; " + suggest(given.gpu, gpu_card_names()))};
  if (expected.card) expected.card->name = given.gpu;
  const bool amd = expected.accel ? expected.accel->kind == Accel::Kind::rocm
                                  : lower(given.gpu_archs).starts_with("gfx");
  const auto parse_arch = [&](const std::string& text) {
    return canonical_gpu_arch({amd ? Accel::Kind::rocm : Accel::Kind::cuda}, text);
  };
  for (const std::string& arch : tokens(given.gpu_archs, ",; ")) {
    expected.gpu_archs.push_back(
        option("--gpu-archs", arch, parse_arch, "write 8.0,9.0+PTX or gfx90a,gfx942").value());
  }
  for (const std::string& check : given.skip) {
    if (contains(audit_checks(), check)) continue;
    throw Error(fmt::format("there is no check \"{}\"", check), suggest(check, audit_checks()),
                Fault::usage);
  }
  return expected;
}

}  // namespace

int audit_command(const Arguments& arguments) {
  const Expectations expected = expectations(arguments.audit);
  for (const std::string& wheel : arguments.names) require_file(wheel);
  std::vector<AuditReport> reports;
  bool ok = true;
  for (const fs::path wheel : arguments.names) {
    reports.push_back(audit(read_wheel(wheel, wheel.filename(), expected.settings.require_symbols,
                                       fs::temp_directory_path()),
                            expected));
    ok = ok && reports.back().ok();
    if (!arguments.json)
      print(stdout, audit_text(reports.back(), arguments.audit.gpu, wants_colour(stdout)));
  }
  if (arguments.json) print(stdout, audit_json(reports));
  return ok ? exit_code::done : exit_code::failed;
}

}  // namespace wheelgrid
