#include <fmt/core.h>

#include <functional>
#include <map>

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "environment/requirements.hpp"
#include "publish/provenance.hpp"
#include "report/json_report.hpp"
#include "report/table.hpp"
#include "report/text_report.hpp"

namespace wheelgrid {
namespace {

std::string run_in_scope(Store& store, const Arguments& arguments) {
  return arguments.run.empty() ? "" : find_run(store, arguments);
}

bool matches(const Artifact& artifact, const std::string& word) {
  const std::string digest = lower(word.starts_with("sha256:") ? word.substr(7) : word);
  return (digest.size() >= 6 && artifact.sha256.starts_with(digest)) ||
         glob_matches(word, artifact.cell) || glob_matches(word, artifact.file) ||
         (!artifact.label.empty() && glob_matches(word, artifact.label));
}

/// What the subject names, and for each cell only from its newest run.
std::vector<Artifact> find_even_expired(Store& store, const Arguments& arguments) {
  std::vector<Artifact> found;
  std::map<std::string, std::string> newest_run;
  store.visit_artifacts(run_in_scope(store, arguments), [&](const std::vector<Artifact>& page) {
    for (const Artifact& artifact : page) {
      if (matches(artifact, arguments.subject) &&
          newest_run.try_emplace(artifact.cell, artifact.run).first->second == artifact.run) {
        found.push_back(artifact);
      }
    }
  });
  // What a rebuild has replaced is found only by a word that fits nothing current.
  if (std::any_of(found.begin(), found.end(), std::mem_fn(&Artifact::current)))
    std::erase_if(found, std::not_fn(&Artifact::current));
  if (!found.empty()) return found;
  throw Error(fmt::format("no artifact matches \"{}\"", arguments.subject),
              "give a cell, a file name or 6 or more digits of a digest; "
              "`wheelgrid artifacts list` shows them",
              Fault::usage);
}

Error has_expired(const Artifact& artifact) {
  return Error(fmt::format("{} of run {} has expired; its sha256 was {}", artifact.file,
                           artifact.run, artifact.sha256),
               "`wheelgrid artifacts pin` brings it back until `artifacts gc` has run; after that, "
               "build it again");
}

std::vector<Artifact> find_artifacts(Store& store, const Arguments& arguments) {
  std::vector<Artifact> found = find_even_expired(store, arguments);
  for (const Artifact& artifact : found) {
    if (artifact.expired) throw has_expired(artifact);
  }
  return found;
}

Error ambiguous(const Arguments& arguments, const std::vector<Artifact>& found) {
  return Error(fmt::format("\"{}\" stands for different files:\n{}", arguments.subject,
                           trim(artifacts_text(found))),
               "name one by its digest", Fault::usage);
}

std::string details_text(const Artifact& artifact, const JobRecord& build, const Blobs& blobs) {
  const auto manifest = deserialize<Manifest>(blobs.read(build.key));
  const auto environment = deserialize<EnvironmentLock>(blobs.read(manifest.environment));
  Strings tools = tokens(environment.system_tools, "\n");
  for (const auto& layer : environment.layers) {
    for (const CondaPackage& package : layer.second.packages) {
      const std::string& name = package.name;
      if (name == "python" || name == "clangxx" || name == "cuda-nvcc-impl" ||
          name.starts_with("gxx_impl")) {
        tools.push_back(name + ' ' + package.version);
      }
    }
  }
  Strings requirements;
  for (const auto& pin : pins_in(blobs.read(manifest.requirements)))
    requirements.push_back(pin.second);
  const auto& image = environment.image;
  std::vector<Strings> rows = {
      {"file", artifact.file},
      {"sha256", artifact.sha256},
      {"size", fmt::format("{} ({} bytes)", format_size(artifact.size), artifact.size)},
      {"path", artifact.path},
      {"cell", artifact.cell},
      {"label", artifact.label},
      {"run", artifact.run},
      {"built",
       fmt::format("{} in run {}{}", build.started, build.run, build.impure ? " (impure)" : "")},
      {"key", build.key},
      {"source", manifest.source},
      {"commit", build.source_commit},
      {"image", image ? join({manifest.recipe.image, image->id, image->digest}, " ") : ""},
      {"toolchain", join(tools, ", ")},
      {"requirements", join(requirements, " ")},
      {"gpu-archs", join(manifest.recipe.gpu_archs, " ")}};
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  return render_table(rows);
}

}  // namespace

int artifacts_list_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const auto is_unwanted = [&](const Artifact& artifact) {
    return !arguments.names.empty() &&
           std::none_of(arguments.names.begin(), arguments.names.end(),
                        [&](const std::string& word) { return matches(artifact, word); });
  };
  bool is_first = true;
  store.visit_artifacts(run_in_scope(store, arguments), [&](std::vector<Artifact> page) {
    std::erase_if(page, is_unwanted);
    if (page.empty()) return;
    print(stdout, arguments.json ? artifacts_json_piece(page, is_first) : artifacts_text(page));
    is_first = false;
  });
  if (arguments.json || is_first)
    print(stdout, arguments.json ? artifacts_json_piece({}, is_first) : artifacts_text({}));
  return exit_code::done;
}

int artifacts_show_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  const std::vector<Artifact> found = find_artifacts(store, arguments);
  for (const Artifact& artifact : found) {
    if (artifact.sha256 != found[0].sha256) throw ambiguous(arguments, found);
  }
  const JobRecord build = store.builds_behind(found[0]).at(0);
  print(stdout, arguments.json
                    ? artifact_details_json(found, build, store.job(found[0].job),
                                            provenance_of(found[0], store), store.blobs())
                    : details_text(found[0], build, store.blobs()));
  return exit_code::done;
}

int artifacts_get_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  std::vector<Artifact> found = find_artifacts(store, arguments);
  const fs::path folder = arguments.out.empty() ? "." : arguments.out;
  std::map<std::string, std::string> digests;
  for (Artifact& artifact : found) {
    if (digests.try_emplace(artifact.file, artifact.sha256).first->second != artifact.sha256) {
      throw ambiguous(arguments, found);
    }
    artifact.path = fs::absolute(folder / artifact.file).lexically_normal();
    if (!arguments.force && fs::exists(artifact.path) &&
        sha256_file(artifact.path) != artifact.sha256) {
      throw Error(fmt::format("{} is there already, with other bytes", artifact.path),
                  "choose another folder with --out, or replace it with --force", Fault::usage);
    }
  }
  for (const auto& [file, digest] : digests) {
    fs::create_directories((folder / file).parent_path());
    auto place =
        arguments.force ? Owned::requested(folder / file) : Owned::file(folder / file, digest);
    store.blobs().copy_out(digest, place ? *place : Owned::vacant(folder / file));
    if (!arguments.json) print(stdout, printable((folder / file).string()) + '\n');
  }
  if (arguments.json) print(stdout, artifacts_json(found));
  return exit_code::done;
}

int artifacts_pin_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::write);
  std::vector<Artifact> found =
      (arguments.undo ? find_artifacts : find_even_expired)(store, arguments);
  for (Artifact& artifact : found) {
    if (!store.pin(artifact, !arguments.undo)) throw has_expired(artifact);
    artifact.pinned = !arguments.undo;
    artifact.expired = false;
  }
  print(stdout, arguments.json ? artifacts_json(found) : artifacts_text(found));
  return exit_code::done;
}

int artifacts_verify_command(const Arguments& arguments) {
  Store store(store_folder(arguments), Store::Access::read);
  store.check_registry();
  store.mark_needed();
  std::size_t checked = 0;
  std::map<std::string, BadBlob> faults;
  store.visit_needed([&](const std::string& digest) {
    ++checked;
    const Blobs::Health health = store.blobs().check(digest);
    if (health != Blobs::Health::intact)
      faults[digest] = {digest, health == Blobs::Health::missing ? "missing" : "damaged"};
  });
  store.visit_artifacts({}, [&](const std::vector<Artifact>& page) {
    for (const Artifact& artifact : page) {
      if (faults.contains(artifact.sha256))
        faults[artifact.sha256].artifacts.push_back(artifact.cell + '/' + artifact.file);
    }
  });
  std::vector<BadBlob> bad;
  std::string text;
  for (const auto& [digest, fault] : faults) {
    bad.push_back(fault);
    text += fmt::format(
        "{} {} {}\n", fault.problem, digest,
        fault.artifacts.empty() ? "(a log or an input)" : printable(join(fault.artifacts, " ")));
  }
  text += fmt::format("{} checked, {} bad\n", count_of(checked, "file"), bad.size());
  if (!bad.empty()) text += "hint: a bad file is never served; `wheelgrid build` builds it again\n";
  print(stdout, arguments.json ? verify_json(checked, bad) : text);
  return bad.empty() ? exit_code::done : exit_code::failed;
}

}  // namespace wheelgrid
