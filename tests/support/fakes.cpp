#include "support/fakes.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <memory>

#include "agent/events.hpp"
#include "base/sha256.hpp"
#include "job/toolchain/layers.hpp"
#include "model/format/locks.hpp"
#include "store/source/pyproject.hpp"
#include "util/toml.hpp"
#include "wheel/metadata.hpp"
#include "wheel/name.hpp"

namespace wheelgrid {

void FakeProvider::lock(const std::string& role, const LockRequest& request,
                        EnvironmentLock& environment) const {
  const Target& target = request.recipe.target;
  if ((role == role::toolkit && !target.accel.has_toolkit()) || role == role::packages) return;
  std::string package = role;
  if (role == role::python) package += target.python.name();
  if (role == role::compiler) package = target.compiler.name();
  environment.layers[role] = parse_layer_lock(request.locks.get(name + '\n' + package, [&] {
    return serialize(
        LayerLock{.provider = name, .packages = {{package, newest, "", sha256(newest)}}});
  }));
}

void FakeProvider::install(const std::string& role, const Installation& job) const {
  const auto fill = [&](const Owned& layer, const Owned& /*staging*/, const fs::path& seen_as) {
    ++fills;
    fs::create_directory(layer.path());
    (layer / "program").write(seen_as.string());
  };
  const fs::path folder = job.mount(install_layer(role, job, true, {fill}), role);
  if (role == role::toolkit) job.tools.toolkit = folder;
}

std::vector<Component> FakeProvider::describe(const std::string& role,
                                              const EnvironmentLock& environment) const {
  return describe_packages(role, environment.layers.at(role), name);
}

WheelFiles wheel_files(const std::string& name, WheelFiles files, const std::string& headers) {
  const WheelName parsed = parse_wheel_name(name).value();
  const std::string info = parsed.project + '-' + parsed.version + ".dist-info/";
  files[info + "METADATA"] = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n{}",
                                         parsed.project, parsed.version, headers);
  files[info + "WHEEL"] =
      "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + parsed.tags().at(0) + '\n';
  std::vector<RecordRow> rows;
  for (const auto& [path, bytes] : files)
    rows.push_back({path, record_hash(sha256(bytes)), std::to_string(bytes.size())});
  rows.push_back({info + "RECORD"});
  files[info + "RECORD"] = format_record(rows);
  return files;
}

fs::path write_zip(const fs::path& path, const WheelFiles& files) {
  const auto number = [](std::size_t value, int bytes) {
    std::string text;
    for (; bytes > 0; --bytes, value >>= 8U) text += static_cast<char>(value & 0xffU);
    return text;
  };
  std::string entries;
  std::string directory;
  for (const auto& [name, bytes] : files) {
    const std::size_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    const std::string common = number(20, 2) + number(0, 6) + number(0x21, 2) + number(crc, 4) +
                               number(bytes.size(), 4) + number(bytes.size(), 4) +
                               number(name.size(), 2) + number(0, 2);
    directory +=
        "PK\1\2" + number(20, 2) + common + number(0, 10) + number(entries.size(), 4) + name;
    entries += "PK\3\4" + common + name + bytes;
  }
  Owned::requested(path).write(entries + directory + "PK\5\6" + number(0, 4) +
                               number(files.size(), 2) + number(files.size(), 2) +
                               number(directory.size(), 4) + number(entries.size(), 4) +
                               number(0, 2));
  return path;
}

class FakeJob {
 public:
  FakeJob(FakeEngine& engine, const ContainerJob& job, const Sink& output,
          const std::stop_token& stop)
      : engine_(engine),
        job_(job),
        output_(output),
        stop_(stop),
        order_(parse_order(read_file(scripts_ / "order.json"))) {
    const std::scoped_lock lock(engine.mutex_);
    engine.calls_.push_back({order_, job});
  }

  ContainerResult run() {
    if (order_.action == JobAction::lock) lock();
    if (order_.action != JobAction::build && order_.action != JobAction::test) return {};
    for (const std::string hook : {"before", "command", "after"}) {
      if (!contains(order_.hooks, hook)) {
        if (hook == "command") pack();
        continue;
      }
      Events::report(folder_, {Event::Kind::stage,
                               (order_.action == JobAction::test ? "test." : "build.") + hook});
      for (const std::string& line : tokens(read_file(scripts_ / (hook + ".hook")), ";\n")) {
        if (const ContainerResult result = obey(tokens(line)); !result.ok()) return result;
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::string variable(const std::string& name, const std::string& usual = {}) const {
    if (job_.hidden_env.contains(name)) return job_.hidden_env.at(name);
    return order_.variables.contains(name) ? order_.variables.at(name) : usual;
  }

  void lock() const {
    const Value project = parse_toml(
        std::make_shared<SourceText>(SourceText{"", read_file(scripts_ / "pyproject.toml")}));
    auto pins = pins_in(read_file(scripts_ / "preferences.txt"));
    std::string text;
    for (const Value& spec : project.find("project")->find("dependencies")->items) {
      const std::string name = requirement_name(spec.text);
      if (!contains(order_.fetch.at_hand, name))
        text += pins.try_emplace(name, name + "==" + engine_.newest_package).first->second + '\n';
    }
    Events::report(folder_, {Event::Kind::lock, text});
  }

  void pack() const {
    const std::string name = variable("WHEEL_NAME", "tiny-1.0-py3-none-any.whl");
    write_zip(folder_ / "out" / name,
              wheel_files(name, {{"unique", variable("SAME", random_hex(8))}},
                          variable("WHEEL_HEADERS")));
  }

  [[nodiscard]] std::string inputs() const {
    std::map<fs::path, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder_ / "inputs")) {
      if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
    }
    std::string text;
    for (const auto& file : files) text += file.second + '\n';
    return text;
  }

  ContainerResult wait() {
    if (job_.bounds.timeout) return {.exit_code = 137, .timed_out = true};
    std::unique_lock lock(engine_.mutex_);
    ++engine_.waiting_;
    engine_.changed_.notify_all();
    engine_.changed_.wait(lock, stop_, [] { return false; });
    throw Cancelled();
  }

  ContainerResult obey(Strings words) {
    for (std::string& word : words) word = word.starts_with('$') ? variable(word.substr(1)) : word;
    const std::string verb = words.at(0);
    words.erase(words.begin());
    const auto write = [&](const std::string& text) {
      write_file(folder_ / "out" / words.at(0), text);
    };
    if (verb == "wait") return wait();
    if (verb == "hog" && std::stoi(variable("MAX_JOBS")) > std::stoi(words.at(0)))
      return {.exit_code = 137, .out_of_memory = true};
    if (verb == "needs" && !contains(order_.backend.installed, words.at(0))) {
      Events::report(folder_, {Event::Kind::requirement, words[0]});
      return {1};
    }
    if (verb == "echo") output_(join(words, " ") + '\n');
    if (verb == "write") write(join({words.begin() + 1, words.end()}, " "));
    if (verb == "unique") write(random_hex(8));
    if (verb == "gather") write(inputs());
    if (verb == "wheel") pack();
    const bool fails = verb == "false" || (verb == "equal" && words.at(0) != words.at(1)) ||
                       (verb == "broken" && engine_.is_broken);
    return {fails ? 1 : 0};
  }

  FakeEngine& engine_;
  const ContainerJob& job_;
  const Sink& output_;
  const std::stop_token& stop_;
  fs::path folder_ = job_.mounts.at(0).source;
  fs::path scripts_ = job_.mounts.at(1).source;
  Order order_;
};

ContainerResult FakeEngine::run(const ContainerJob& job, const Sink& output,
                                const std::stop_token& stop) {
  return FakeJob(*this, job, output, stop).run();
}

std::vector<FakeEngine::Call> FakeEngine::take(JobAction action) {
  const std::scoped_lock lock(mutex_);
  std::vector<Call> taken = calls_;
  std::erase_if(taken, [&](const Call& call) { return call.order.action != action; });
  std::erase_if(calls_, [&](const Call& call) { return call.order.action == action; });
  return taken;
}

void FakeEngine::await_waiting(int jobs) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_ >= jobs; });
}

}  // namespace wheelgrid
