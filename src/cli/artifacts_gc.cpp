#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {

int artifacts_gc_command(const Arguments& arguments) {
  const auto age = parse_duration(arguments.older_than);
  if (!arguments.older_than.empty() && !age) {
    throw Error(fmt::format("--older-than {} is not a duration", arguments.older_than),
                "write it as in 30d", Fault::usage);
  }
  const auto cache_size = size_option("--cache-size", arguments.cache_size);
  Store store(store_folder(arguments), Store::Access::write);
  const Collected collected = collect_garbage(
      store,
      {age ? utc_in(-*age) : "", size_option("--max-size", arguments.max_size), arguments.dry_run});
  const Trimmed trimmed = trim_cache(cache_folder(), age.value_or(std::chrono::days(30)),
                                     cache_size, arguments.dry_run);

  const char* verb = arguments.dry_run ? "would free" : "freed";
  std::string text = collected.artifacts.empty() ? "" : artifacts_text(collected.artifacts) + '\n';
  text += fmt::format("store: {} {} in {}; {} stay\n", verb, format_size(collected.bytes),
                      count_of(collected.files, "file"), format_size(collected.bytes_left));
  text += trimmed.was_busy ? "cache: left alone, since a build is using it\n"
                           : fmt::format("cache: {} {}\n", verb, format_size(trimmed.bytes));
  for (const std::string& entry : trimmed.entries) text += "  " + printable(entry) + '\n';
  print(stdout, arguments.json ? gc_json(collected, trimmed, arguments.dry_run) : text);
  return exit_code::done;
}

}  // namespace wheelgrid
