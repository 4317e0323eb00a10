#include "agent/compile/python_use.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "agent/compile/declarations.hpp"

namespace wheelgrid {
namespace {

using Names = std::unordered_set<std::string_view>;
using Inert = std::unordered_multimap<std::string_view, const Declaration*>;  // By name.
using Extent = PythonUse::Extent;

enum class Origin {
  python,
  pybind11,
  torch_binding,  // torch/csrc, of which a part uses Python.
  torch_core,     // The rest compiles without Python.h, and only passes pointers to its objects on.
  system,
  installed,
  project,
};

Origin origin_of(const LineMarker& marker, const Places& places) {
  if (places.is_python(marker.file)) return Origin::python;
  if (!places.is_installed(marker.file)) return Origin::project;
  const std::string file = fs::path(marker.file).lexically_normal();
  if (file.ends_with("/pythoncapi_compat.h")) return Origin::python;
  if (glob_matches("*/include/pybind11/*", file)) return Origin::pybind11;
  if (glob_matches("*/torch/include/torch/csrc/*", file)) return Origin::torch_binding;
  if (glob_matches("*/torch/include/*", file)) return Origin::torch_core;
  return marker.is_system && file.ends_with(".h") ? Origin::system : Origin::installed;
}

bool has_python_prefix(std::string_view name) {
  return name.starts_with("Py") || name.starts_with("_Py");
}

bool is_member(Tokens tokens, std::size_t at) {
  return at > 0 && tokens[at - 1].is_one_of({".", "->"});
}

std::string_view first_mention(Tokens tokens, const Names& names) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is_word() && names.contains(tokens[at].text) && !is_member(tokens, at))
      return tokens[at].text;
  }
  return {};
}

/// `__global__` and its kin are attributes by now.
bool has_attribute(Tokens tokens, std::initializer_list<std::string_view> attributes) {
  for (std::size_t at = 2; at < tokens.size(); ++at) {
    if (tokens[at].is_one_of(attributes) && tokens[at - 1].text == "(" &&
        tokens[at - 2].text == "(")
      return true;
  }
  return false;
}

bool launches(Tokens tokens) {
  return has_any(tokens, {"<<<"}) || has_attribute(tokens, {"global"});
}

bool has_device_code(Tokens tokens) {
  return launches(tokens) || has_attribute(tokens, {"device", "constant", "shared", "managed"});
}

bool is_generic(const Declaration& code) { return has_any(code.head, {"template", "auto"}); }

/// A part of the C library that gives no code until it is named.
bool is_inert(const Declaration& code) {
  return !code.names.empty() && code.scope.find("namespace") == std::string::npos &&
         !has_any(code.tokens, {"template", "constructor", "__constructor__", "destructor",
                                "__destructor__", "used", "__used__"}) &&
         (has_any(code.head, {"typedef", "extern", "inline", "__inline", "__inline__"}) ||
          (code.is_function && code.tokens.back().text == ";") ||
          (code.tokens[0].is_one_of({"struct", "union", "enum"}) &&
           (code.tokens.size() == 3 || code.tokens.rbegin()[1].text == "}")));
}

class Analysis {
 public:
  Analysis(const Lexed& lexed, const std::vector<Declaration>& declarations, const Places& places)
      : lexed_(lexed) {
    std::vector<Origin> origins;
    for (const LineMarker& file : lexed.files) origins.push_back(origin_of(file, places));
    for (const Declaration& code : declarations) {
      const auto from = [&](const Token& token) {
        return origins[static_cast<std::size_t>(token.file)];
      };
      const Origin first = from(code.tokens[0]);
      const bool is_mixed = std::any_of(code.tokens.begin(), code.tokens.end(),
                                        [&](const Token& token) { return from(token) != first; });
      parts_.push_back({&code, is_mixed ? Origin::project : first});
    }
  }

  PythonUse conclude() {
    for (Part& part : parts_) follow(part);
    // A template can use what is declared after it.
    for (bool grew = true; grew;) {
      grew = false;
      for (Part& part : parts_) grew = (part.origin == Origin::project && follow(part)) || grew;
    }
    PythonUse use{.extent = Extent::nothing};
    for (const Part& part : parts_) {
      if (part.origin == Origin::project && part.code->text().starts_with("#pragma pack"))
        return {.reason = "it includes Python.h and has #pragma pack"};
      if (!is_own_use(part)) continue;
      if (use.extent == Extent::nothing) {
        use = {.extent = Extent::host_code, .reason = "it uses " + std::string(part.uses)};
        find_launchers();
      }
      if (may_reach_device(*part.code)) return {.reason = "it uses " + std::string(part.uses)};
    }
    use.text = remainder();
    return use;
  }

 private:
  struct Part {
    const Declaration* code;
    Origin origin;
    std::string_view uses;  // The name by which it depends on the Python, if it does.
  };

  static bool is_own_use(const Part& part) {
    return !part.uses.empty() && part.origin >= Origin::system;
  }

  [[nodiscard]] std::string_view namespace_in(Tokens tokens) const {
    for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
      if (tokens[at + 1].is_one_of({"::", ";"}) && namespaces_.contains(tokens[at].text) &&
          (tokens[at + 1].text == "::" ||
           (at > 0 && tokens[at - 1].is_one_of({"namespace", "::"}))))
        return tokens[at].text;
    }
    return {};
  }

  /// Returns whether the part is now known to depend on the Python, and was not before.
  bool follow(Part& part) {
    const Declaration& code = *part.code;
    if (!part.uses.empty() || part.origin == Origin::torch_core || code.text().starts_with('#'))
      return false;
    if (code.tokens[0].text == "namespace") {
      const bool is_alias =
          std::any_of(code.tokens.begin() + 2, code.tokens.end(),
                      [&](const Token& t) { return namespaces_.contains(t.text); });
      return is_alias && namespaces_.insert(code.tokens[1].text).second;
    }
    if (part.origin == Origin::python) {
      for (const Token& token : code.tokens) {
        if (has_python_prefix(token.text)) add_api(token.text);
      }
    }
    const bool is_inside = code.scope.find("namespace pybind11 ") != std::string::npos;
    if (part.origin <= Origin::pybind11 || is_inside) {
      part.uses = part.origin == Origin::python ? "Python" : "pybind11";
    } else {
      // Another library means its own thing by a name such as `digit`.
      const bool is_foreign = part.origin == Origin::system || part.origin == Origin::installed;
      part.uses = first_mention(code.tokens, is_foreign ? api_ : names_);
      if (part.uses.empty()) part.uses = namespace_in(code.tokens);
    }
    // It has the shape of a function's declaration, but declares nothing.
    if (code.tokens[0].is_one_of({"static_assert", "_Static_assert"})) return !part.uses.empty();
    if (!part.uses.empty() && !is_inside) names_.insert(code.names.begin(), code.names.end());
    if (is_own_use(part) && part.origin != Origin::project)
      api_.insert(code.names.begin(), code.names.end());
    return !part.uses.empty();
  }

  void add_api(std::string_view name) {
    api_.insert(name);
    names_.insert(name);
  }

  /// The names through which host code can bring a new instance of a kernel about. Libraries come
  /// first, since they know nothing of the project's.
  void find_launchers() {
    for (const bool is_project : {false, true}) {
      std::vector<const Declaration*> rest;
      for (const Part& part : parts_) {
        if (part.origin > Origin::pybind11 && (part.origin == Origin::project) == is_project &&
            (is_project || !part.code->scope.starts_with("namespace std ")))
          rest.push_back(part.code);
      }
      const auto take = [&](const Declaration* code) { return add_launcher(*code, is_project); };
      for (bool grew = true; grew;) grew = std::erase_if(rest, take) > 0;
    }
  }

  bool add_launcher(const Declaration& code, bool is_project) {
    // What the body of a plain function instantiates does not depend on who calls it.
    const bool generic = is_generic(code);
    if (!(generic && (is_project ? has_device_code(code.tokens) : launches(code.tokens))) &&
        first_mention(generic ? code.tokens : code.head, launchers_).empty())
      return false;
    launchers_.insert(code.names.begin(), code.names.end());
    if (is_project && generic && code.names.empty() && !has_attribute(code.head, {"device"}))
      has_nameless_launcher_ = true;
    return true;
  }

  [[nodiscard]] bool may_reach_device(const Declaration& code) const {
    return has_nameless_launcher_ || code.names.empty() || has_device_code(code.tokens) ||
           has_any(code.head, {"template", "auto", "constexpr", "consteval", "operator", "friend",
                               "namespace"}) ||
           !first_mention(code.tokens, launchers_).empty();
  }

  [[nodiscard]] std::string placed(const Declaration& code) const {
    const Token& first = code.tokens[0];
    return lexed_.files[static_cast<std::size_t>(first.file)].file + ':' +
           std::to_string(first.line) + ' ' + code.scope + std::string(code.text()) + '\n';
  }

  /// Of host code that is left out: its names, what it may keep alive, and pragmas that outlast it.
  [[nodiscard]] static std::string trace_of(const Declaration& code, const Names& own) {
    std::string text = join({code.names.begin(), code.names.end()}, " ") + ':';
    for (const Token& token : code.tokens) {
      if (own.contains(token.text) || is_lasting_pragma(token.text)) (text += token.text) += ' ';
    }
    return text;
  }

  static bool is_lasting_pragma(std::string_view text) {
    return text.starts_with('#') && text.find("diag") == std::string_view::npos;
  }

  [[nodiscard]] std::string remainder() const {
    std::string text;
    Names own;
    std::vector<const Declaration*> kept;
    Inert inert;
    for (const Part& part : parts_) {
      const Declaration& code = *part.code;
      if (!part.uses.empty()) {
        if (is_own_use(part)) text += trace_of(code, own);
      } else if (part.origin == Origin::system && is_inert(code)) {
        for (const std::string_view name : code.names) inert.emplace(name, &code);
      } else if (part.origin == Origin::project || !code.text().starts_with('#') ||
                 is_lasting_pragma(code.text())) {
        if (part.origin == Origin::project) own.insert(code.names.begin(), code.names.end());
        text += placed(code);
        kept.push_back(&code);
      }
    }
    return text + named_by(std::move(kept), std::move(inert));
  }

  /// Each Python includes other headers of the C library, in another order.
  static std::string named_by(std::vector<const Declaration*> kept, Inert inert) {
    std::set<std::string> needed;
    for (std::size_t next = 0; next < kept.size(); ++next) {
      const Tokens tokens = kept[next]->tokens;
      for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (!tokens[at].is_word() || is_member(tokens, at)) continue;
        const auto [first, last] = inert.equal_range(tokens[at].text);
        for (auto entry = first; entry != last; ++entry) {
          if (needed.insert(spelling(*entry->second)).second) kept.push_back(entry->second);
        }
        inert.erase(first, last);
      }
    }
    return join({needed.begin(), needed.end()}, "");
  }

  /// With no place, since a type such as `off_t` comes from whichever header is first.
  static std::string spelling(const Declaration& code) {
    std::string text;
    if (code.is_function)
      text = code.scope.substr(std::min(code.scope.rfind("extern"), code.scope.size()));
    for (const Token& token : code.tokens) (text += token.text) += ' ';
    return text + '\n';
  }

  const Lexed& lexed_;
  std::vector<Part> parts_;
  Names names_;  // All that depend on the Python.
  Names api_;    // Those among them that nothing else is called.
  Names namespaces_ = {"pybind11"};
  Names launchers_;
  bool has_nameless_launcher_ = false;
};

}  // namespace

PythonUse find_python_use(std::string_view text, const Places& places) {
  const std::optional<Lexed> lexed = lex(text);
  const auto declarations = lexed ? split_declarations(lexed->tokens) : std::nullopt;
  if (!declarations) return {.reason = "it includes Python.h, and its use of that is unclear"};
  return Analysis(*lexed, *declarations, places).conclude();
}

}  // namespace wheelgrid
