#pragma once

#include <future>
#include <memory>
#include <set>
#include <stop_token>
#include <vector>

#include "app/build.hpp"
#include "app/forecast.hpp"
#include "app/rebuild.hpp"
#include "app/release.hpp"
#include "app/upkeep.hpp"
#include "support/fakes.hpp"
#include "support/fixture.hpp"
#include "util/units.hpp"

namespace wheelgrid {

/// A tiny project with a real store, on a machine whose engine, provider and clock are fakes.
class ProjectTest : public FolderTest {
 protected:
  ProjectTest();

  void matrix(const std::string& text) const { write("project/wheelgrid.toml", text); }
  /// Two variants, `a` and `b`, on the nightly channel.
  void release_matrix() const;
  [[nodiscard]] Services services() { return {machine, *store, observer, stop.get_token()}; }
  /// Each word is for --set if it has a "=", and else names a cell.
  [[nodiscard]] Matrix load(const Strings& words = {}) const;

  RunReport build(const Strings& words = {});
  RunReport force(const Strings& words = {});
  RunReport refresh(const Strings& words = {});
  /// The run of a day in December 2026.
  std::string night(int day, const Strings& words = {});
  std::future<RunReport> start(const Strings& words = {});
  RunReport rebuild(const std::string& run, const Strings& words = {}, bool check = false);
  /// "kind name" for each change that would make the first cell run again.
  std::set<std::string> changes(const Strings& words = {});
  Published publish(const std::string& run, const ReleaseRules& rules = {});
  Freed gc(const CollectRequest& wanted = {});
  bool is_sound();
  /// From now on there is another store, which is empty.
  void move_to_new_store();

  std::string log_of(const CellRecord& cell);
  /// The files that a page of the index lists, all of which must be there.
  Strings listed(const std::string& folder);

  FakeClock clock;
  FakeObserver observer;
  FakeEngine* engine = new FakeEngine;
  std::shared_ptr<FakeProvider> provider = std::make_shared<FakeProvider>(Toolchain::usual);
  Engines engines{std::unique_ptr<Engine>(engine)};
  std::vector<Gpu> gpus;
  Machine machine{path("cache"), engines, {}, [this] { return gpus; }};
  std::unique_ptr<Store> store;
  std::stop_source stop;

  MatrixRequest request{.file = path("project/wheelgrid.toml"), .date = "2026-12-25"};
  BuildOptions options{.setup = {.out = path("out")},
                       .executor = {.threads = 2, .memory = 16 * gibibyte}};
  Destination index{.address = path("index")};
  Strings index_warnings;
};

/// Of its cells, in order and between spaces.
std::string statuses(const RunReport& report);
const Artifact& file_of(const RunReport& report, std::size_t cell = 0);
/// The name of the wheel that `night` builds.
std::string nightly(int day, const std::string& variant = "a", const std::string& tag = {});

}  // namespace wheelgrid
