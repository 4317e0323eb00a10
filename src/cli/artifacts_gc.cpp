#include <fmt/core.h>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"
#include "run/work_folder.hpp"

namespace wheelgrid {

int artifacts_gc_command(const Arguments& arguments) {
  const auto age = parse_duration(arguments.older_than);
  if (!arguments.older_than.empty() && !age) {
    throw Error(fmt::format("--older-than {} is not a duration", arguments.older_than),
                "write it as in 30d", Fault::usage);
  }
  if (may_mean_months(arguments.older_than)) {
    throw Error(
        fmt::format("--older-than {} is ambiguous: minutes or months", arguments.older_than),
        months_hint, Fault::usage);
  }
  const auto cache_size = size_option("--cache-size", arguments.cache_size);
  const CollectRequest request{{age, arguments.trust_clock},
                               size_option("--max-size", arguments.max_size),
                               arguments.dry_run};
  // Before it is opened for writing, which would put a new registry in the place of a lost one.
  if (!arguments.trust_registry)
    Store(store_folder(arguments), Store::Access::read).check_registry();

  // The cache first: on a full disk, that may give the registry room.
  Engines engines("auto");
  if (!arguments.dry_run) WorkFolder::remove_dead(cache_folder(), engines);
  const Trimmed trimmed = trim_cache(cache_folder(), age.value_or(std::chrono::days(30)),
                                     cache_size, arguments.dry_run);
  Store store(store_folder(arguments),
              arguments.dry_run ? Store::Access::read : Store::Access::write);
  const Collected collected = collect_garbage(store, request);
  if (arguments.trust_registry && !arguments.dry_run) store.trust_registry();
  if (collected.doubted_runs > 0) {
    print(
        stderr,
        render(
            {.message = fmt::format(
                 "keeping {}, since the clock has moved on by over {} days at once",
                 count_of(collected.doubted_runs, "run"), Store::longest_believed_pause.count()),
             .hint = fmt::format("if it really is {}, add --trust-clock", utc_now().substr(0, 10)),
             .severity = Severity::warning}));
  }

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
