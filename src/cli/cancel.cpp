#include <fmt/core.h>

#include "cli/commands.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "run/control.hpp"

namespace wheelgrid {

int cancel_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const std::string id = find_run(store, arguments);
  const bool was_alive = store.is_alive(id);
  if (was_alive && !cancel_run(store, id)) {
    throw Error(fmt::format("run {} has been told to stop, but is still going", id),
                "it finishes the audit of what it has built; `wheelgrid runs` shows when it ends");
  }
  const RunRecord run = store.run(id);
  print(stdout, arguments.json
                    ? runs_json({run})
                    : fmt::format("run {} {}: {}\n", id,
                                  was_alive ? "has ended" : "had ended already", name(run.status)));
  return exit_code::done;
}

}  // namespace wheelgrid
