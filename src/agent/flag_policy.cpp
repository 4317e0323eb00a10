#include "agent/flag_policy.hpp"

#include <optional>

namespace wheelgrid {
namespace {

/// One target that a call asks for, and the PTX that it is made from, if it is CUDA's.
struct Request {
  std::string target;
  std::string from;
};

/// Takes an option in its one-word or two-word form off `arguments[at]`.
std::optional<std::string> take_option(const Strings& arguments, std::size_t& at,
                                       std::initializer_list<const char*> names) {
  const std::string& word = arguments[at];
  for (const std::string name : names) {
    if (word.starts_with(name + '=')) return word.substr(name.size() + 1);
    if (word == name && at + 1 < arguments.size()) return arguments[++at];
  }
  return std::nullopt;
}

std::string as_ptx(const std::string& target) {
  return "compute" + target.substr(target.find('_'));
}

/// The arguments of a call, parted into its targets and the rest.
struct Call {
  Strings rest;
  std::vector<Request> requests;
  bool wants_declared = false;  // As with `native`.
};

void add_codes(Call& call, const std::string& arch, const std::string& codes) {
  for (const std::string& code : tokens(codes, "[],\"\\ "))
    call.requests.push_back({code, as_ptx(arch)});
}

/// Empty for a form that nvcc should be left to explain.
std::optional<Call> read_nvcc_call(const Strings& arguments) {
  Call call;
  std::string arch;
  std::string codes;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (const auto pair = take_option(arguments, at, {"-gencode", "--generate-code"})) {
      if (!glob_matches("arch=compute_*,code=*", *pair)) return std::nullopt;
      add_codes(call, split(split(*pair, ',')[0], '=')[1], pair->substr(pair->find(",code=") + 6));
    } else if (const auto name = take_option(arguments, at, {"-arch", "--gpu-architecture"})) {
      arch = *name;
    } else if (const auto list = take_option(arguments, at, {"-code", "--gpu-code"})) {
      codes += ',' + *list;
    } else {
      call.rest.push_back(arguments[at]);
    }
  }
  call.wants_declared = matches_any(arch, {"native", "all", "all-major"});
  if (matches_any(arch, {"sm_*", "compute_*"})) {
    add_codes(call, arch, codes.empty() ? arch + ',' + as_ptx(arch) : codes);
  } else if (!codes.empty() || (!arch.empty() && !call.wants_declared)) {
    return std::nullopt;
  }
  return call;
}

Call read_hip_call(const Strings& arguments) {
  Call call;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::size_t start = at;
    const auto list = take_option(arguments, at, {"--offload-arch", "--cuda-gpu-arch"});
    if (!list || !matches_any(*list, {"gfx*", "native"})) {
      for (std::size_t word = start; word <= at; ++word) call.rest.push_back(arguments[word]);
    } else if (*list == "native") {
      call.wants_declared = true;
    } else {
      for (const std::string& target : tokens(*list, ",")) call.requests.push_back({target});
    }
  }
  return call;
}

bool is_declared(const std::string& target, const Strings& declared) {
  // Code for link-time optimisation becomes that target's machine code.
  const std::string name = replace_all(split(target, ':')[0], "lto_", "sm_");
  return std::any_of(declared.begin(), declared.end(),
                     [&](const std::string& other) { return split(other, ':')[0] == name; });
}

Policed enforce(const Strings& arguments, bool is_nvcc, const Strings& declared) {
  std::optional<Call> call = is_nvcc ? read_nvcc_call(arguments) : read_hip_call(arguments);
  if (!call) return {arguments};
  for (const std::string& target : call->wants_declared ? declared : Strings())
    call->requests.push_back({target, is_nvcc ? as_ptx(target) : ""});
  const bool has_declared =
      std::any_of(call->requests.begin(), call->requests.end(),
                  [&](const Request& request) { return is_declared(request.target, declared); });
  Policed policed;
  for (const Request& request : call->requests) {
    const std::string word =
        is_nvcc ? "--generate-code=arch=" + request.from + ",code=" + request.target
                : "--offload-arch=" + request.target;
    if (!is_declared(request.target, declared) && (has_declared || !policed.arguments.empty())) {
      policed.dropped.push_back(request.target);
    } else if (!contains(policed.arguments, word)) {
      policed.arguments.push_back(word);
    }
  }
  if (policed.dropped.empty() && !call->wants_declared) return {arguments};
  append(policed.arguments, call->rest);
  return policed;
}

/// torch refuses an `f` in its list of targets, and so asks nvcc for the plain one.
void restore_families(Strings& arguments, const Strings& declared) {
  for (const std::string& family : declared) {
    if (!family.ends_with('f') || family.starts_with("gfx")) continue;
    const auto spelling = [](const std::string& code) {
      return "-gencode=arch=" + as_ptx(code) + ",code=" + code;
    };
    std::replace(arguments.begin(), arguments.end(), spelling(family.substr(0, family.size() - 1)),
                 spelling(family));
  }
}

void raise_standard(Strings& arguments, int oldest) {
  if (std::none_of(arguments.begin(), arguments.end(),
                   [](const std::string& word) { return glob_matches("*/torch/include", word); }))
    return;
  for (std::string& word : arguments) {
    if (matches_any(word, {"-std=*++1[147]", "--std=*++1[147]"}) &&
        std::stoi(word.substr(word.size() - 2)) < oldest)
      word.replace(word.size() - 2, 2, std::to_string(oldest));
  }
}

}  // namespace

bool targets_own_cpu(const Strings& arguments) {
  std::string last;
  // nvcc takes the host compiler's flags in lists.
  for (const std::string& word : tokens(join(arguments, " "), " ,\"")) {
    if (matches_any(word, {"-march=*", "-mcpu=*", "-*=-march=*", "-*=-mcpu=*"})) last = word;
  }
  return last.ends_with("=native");
}

Policed apply_policy(const Strings& arguments, bool is_nvcc, const FlagPolicy& policy) {
  Strings changed = arguments;
  raise_standard(changed, policy.cxx_standard);
  if (is_nvcc) restore_families(changed, policy.targets);
  const bool has_its_targets =
      !policy.targets.empty() && policy.targets[0].starts_with("gfx") != is_nvcc;
  return policy.enforces_targets && has_its_targets ? enforce(changed, is_nvcc, policy.targets)
                                                    : Policed{changed};
}

}  // namespace wheelgrid
