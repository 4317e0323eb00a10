#include "model/config/template.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>

#include "model/config/values.hpp"

namespace wheelgrid {
namespace {

using Kind = Value::Kind;
constexpr std::string_view opener = "${{";
constexpr std::size_t longest_result = 1U << 20U;

/// A name, or a literal when the name is empty.
struct Operand {
  std::string name;
  Value literal;
};

struct Filter {
  std::string name;
  std::vector<Operand> arguments;
};

struct Expression {
  Operand operand;
  std::vector<Filter> filters;
};

class Parser {
 public:
  Parser(const Value& source, std::size_t start)
      : text_(source.text), where_(source.where), at_(start + opener.size()) {}

  Expression expression() {
    Expression result{operand()};
    while (accept("|")) result.filters.push_back(filter());
    if (!accept("}}")) throw expected("\"}}\" or a \"| filter\"");
    return result;
  }

  [[nodiscard]] std::size_t position() const { return at_; }

 private:
  [[nodiscard]] Error expected(const std::string& what) const {
    return error_at(where_, "in a template: expected " + what,
                    "a template looks like ${{ python | replace('.', '_') }}");
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool accept(std::string_view symbol) {
    skip_spaces();
    if (!text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  std::string word() {
    skip_spaces();
    const std::size_t start = at_;
    while (at_ < text_.size() && (std::isalnum(static_cast<unsigned char>(text_[at_])) != 0 ||
                                  contains(std::string_view("_-."), text_[at_]))) {
      ++at_;
    }
    if (at_ == start) throw expected("a name");
    return std::string(text_.substr(start, at_ - start));
  }

  Operand operand() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!accept(quote)) continue;
      const std::size_t end = text_.find(quote, at_);
      if (end == std::string_view::npos) throw expected("a closing quote");
      std::string literal(text_.substr(at_, end - at_));
      at_ = end + 1;
      return {.literal = {.text = std::move(literal)}};
    }
    const std::string name = word();
    if (const auto number = parse_natural(name)) {
      return {.literal = {Kind::integer, std::to_string(*number)}};
    }
    if (name == "true" || name == "false") return {.literal = {Kind::boolean, name}};
    return {.name = name};
  }

  Filter filter() {
    static const std::map<std::string, std::size_t> arities = {
        {"default", 1}, {"join", 1}, {"lower", 0}, {"parts", 1}, {"replace", 2}};
    const char* all = "the filters are replace(a, b), join(sep), lower, default(x) and parts(n)";
    Filter result{word()};
    if (accept("(") && !accept(")")) {
      do {
        result.arguments.push_back(operand());
      } while (accept(","));
      if (!accept(")")) throw expected("\")\"");
    }
    const auto arity = arities.find(result.name);
    if (arity == arities.end()) {
      throw error_at(where_, fmt::format("unknown filter \"{}\"", result.name), all);
    }
    if (arity->second != result.arguments.size()) {
      throw error_at(where_,
                     fmt::format("{} takes {}", result.name, count_of(arity->second, "argument")),
                     all);
    }
    return result;
  }

  std::string_view text_;
  SourceLocation where_;
  std::size_t at_;
};

void require_short(std::size_t size, const SourceLocation& where) {
  if (size <= longest_result) return;
  throw error_at(where, "a template grows beyond 1 MiB", "move long text into a file");
}

Value apply_filter(const std::string& name, Value value, const std::vector<Value>& arguments) {
  if (name == "default") return value.is_blank() ? arguments[0] : value;
  if (name == "join") {
    return {.text = join(as_texts(value), as_text(arguments[0])), .where = value.where};
  }
  if (value.is(Kind::list)) {
    for (Value& item : value.items) item = apply_filter(name, item, arguments);
    return value;
  }
  std::string text = as_text(value);
  if (name == "lower") {
    text = lower(text);
  } else if (name == "replace") {
    text = replace_all(text, as_text(arguments[0]), as_text(arguments[1]));
  } else {
    Strings parts = split(text, '.');
    parts.resize(std::min(parts.size(), static_cast<std::size_t>(as_count(arguments[0], 1))));
    text = join(parts, ".");
  }
  require_short(text.size(), value.where);
  return {.text = text, .where = value.where};
}

std::optional<Value> evaluate(const Expression& expression, const SourceLocation& where,
                              const NameLookup& lookup) {
  const auto resolve = [&](const Operand& operand, bool has_default) {
    auto value =
        operand.name.empty() ? operand.literal : lookup({operand.name, where, has_default});
    if (value) {
      value->where = where;
      for (Value& item : value->items) item.where = where;
    }
    return value;
  };
  const auto& filters = expression.filters;
  auto value = resolve(expression.operand,
                       std::any_of(filters.begin(), filters.end(),
                                   [](const Filter& filter) { return filter.name == "default"; }));
  for (const Filter& filter : filters) {
    std::vector<Value> arguments;
    for (const Operand& operand : filter.arguments) {
      auto argument = resolve(operand, false);
      if (!argument) return std::nullopt;
      arguments.push_back(std::move(*argument));
    }
    if (value) value = apply_filter(filter.name, std::move(*value), arguments);
  }
  return value;
}

Value expand_string(const Value& source, const NameLookup& lookup) {
  const std::string& text = source.text;
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = text.find(opener, done)) != std::string::npos;) {
    result.append(text, done, start - done);
    Parser parser(source, start);
    auto value = evaluate(parser.expression(), source.where, lookup);
    done = parser.position();
    if (value && start == 0 && done == text.size()) return std::move(*value);
    if (value && value->is(Kind::list)) {
      throw error_at(source.where, "a list cannot stand inside a string",
                     "say how to write it, as in ${{ gpu-archs | join(';') }}");
    }
    result += value ? as_text(*value) : text.substr(start, done - start);
    require_short(result.size(), source.where);
  }
  return {.text = result.append(text, done), .where = source.where};
}

}  // namespace

bool has_template(const Value& value) {
  return value.text.find(opener) != std::string::npos ||
         std::any_of(value.items.begin(), value.items.end(), has_template);
}

void check_templates(const Value& value) {
  for (std::size_t at = 0; (at = value.text.find(opener, at)) != std::string::npos;) {
    Parser parser(value, at);
    parser.expression();
    at = parser.position();
  }
  for (const Value& item : value.items) check_templates(item);
}

Value expand_templates(const Value& value, const NameLookup& lookup) {
  if (!has_template(value)) return value;
  Value result = value.is(Kind::string) ? expand_string(value, lookup)
                                        : Value{.kind = value.kind, .where = value.where};
  for (const Value& item : value.items) {
    Value expanded = expand_templates(item, lookup);
    if (value.is(Kind::list) && item.is(Kind::string) && expanded.is(Kind::list)) {
      result.items.insert(result.items.end(), expanded.items.begin(), expanded.items.end());
    } else {
      result.items.push_back(std::move(expanded));
    }
    require_short(result.items.size(), value.where);
  }
  result.key = value.key;
  result.key_where = value.key_where;
  return result;
}

}  // namespace wheelgrid
