#include "cli/report/progress_view.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "cli/report/actions.hpp"
#include "cli/report/table.hpp"
#include "util/units.hpp"

namespace wheelgrid {
namespace {

class ProgressView : public Observer {
 public:
  explicit ProgressView(bool may_redraw) : live_(may_redraw && is_terminal(stderr)) {
    if (live_) painter_ = std::jthread([this](const std::stop_token& stop) { keep_drawing(stop); });
  }

  ProgressView(ProgressView&&) = delete;

  ~ProgressView() override {
    painter_ = {};
    print(stderr, erase());
  }

  void run_started(const RunRecord& run, const Budget& budget) override {
    const std::scoped_lock lock(mutex_);
    cells_ = run.cells;
    say(fmt::format("run {}: {}, on {} and {}\n", run.id, count_of(run.cells, "cell"),
                    count_of(static_cast<std::size_t>(budget.threads), "thread"),
                    format_size(budget.memory)));
  }

  void job_phase(const std::string& job, const std::string& phase) override {
    const std::scoped_lock lock(mutex_);
    Row& row = rows_[job];
    if (!live_ && row.phase != phase) say(printable(fmt::format("{}: {}", job, phase)) + '\n');
    row.phase = phase;
  }

  void job_line(const std::string& job, const std::string& line) override {
    const std::scoped_lock lock(mutex_);
    if (const auto row = rows_.find(job); row != rows_.end()) row->second.line = line;
  }

  void job_rests(const std::string& job) override {
    const std::scoped_lock lock(mutex_);
    rows_.erase(job);
  }

  void job_logged(const JobRecord& attempt, const fs::path& file) override {
    const std::scoped_lock lock(mutex_);
    if (is_under_actions()) print_log_group(attempt, file);
  }

  void cell_done(const CellRecord& cell) override {
    const std::scoped_lock lock(mutex_);
    ++done_;
    const Status status = cell.outcome.status;
    // A cancelled run is one line at its end, and the table lists what was cached.
    if (status == Status::cancelled || status == Status::superseded ||
        (live_ && status == Status::cached))
      return;
    say(fmt::format("[{}/{}] {}: {} in {}\n", done_, cells_, printable(cell.name),
                    paint(name(status), status, colour_), format_duration(cell.seconds)));
  }

  void warning(const Diagnostic& diagnostic) override {
    const std::scoped_lock lock(mutex_);
    say(render(diagnostic));
  }

 private:
  struct Row {
    std::string phase;
    std::string line;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  };

  void keep_drawing(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      say({});
      never.wait_for(lock, stop, std::chrono::milliseconds(100), [] { return false; });
    }
  }

  /// Prints lasting text above the live lines.
  void say(const std::string& text) {
    std::string output = erase() + text;
    if (live_) output += draw();
    print(stderr, output);
  }

  std::string erase() {
    const std::size_t lines = std::exchange(drawn_, 0);
    return lines == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", lines);
  }

  std::string draw() {
    winsize size{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 20 || size.ws_row < 4) {
      size = {.ws_row = 24, .ws_col = 80};
    }
    std::size_t widest = 0;
    for (const auto& entry : rows_) widest = std::max(widest, entry.first.size());
    Strings lines;
    for (const auto& [job, row] : rows_) {
      if (lines.size() + 3 > size.ws_row) break;
      lines.push_back(fmt::format("  {}  {:<12} {:>6}  {}", pad(job, widest), row.phase,
                                  format_duration(seconds_since(row.start)), trim(row.line)));
    }
    if (cells_ > 0) {
      lines.push_back(fmt::format("  {} of {} done, {} at work", done_, count_of(cells_, "cell"),
                                  rows_.size()));
    }
    drawn_ = lines.size();
    // Wrapping is off meanwhile, since a wide character would make one line take two.
    std::string text = "\x1b[?7l";
    for (const std::string& line : lines) text += clip(printable(line), size.ws_col - 1U) + '\n';
    return text + "\x1b[?7h";
  }

  bool live_;
  bool colour_ = wants_colour(stderr);
  std::mutex mutex_;
  std::map<std::string, Row> rows_;
  std::size_t cells_ = 0;
  std::size_t done_ = 0;
  std::size_t drawn_ = 0;
  std::jthread painter_;
};

}  // namespace

std::unique_ptr<Observer> make_progress_view(bool may_redraw) {
  return std::make_unique<ProgressView>(may_redraw);
}

}  // namespace wheelgrid
