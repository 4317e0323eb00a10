#include "agent/compile/lexer.hpp"

namespace wheelgrid {
namespace {

constexpr std::size_t no_end = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         c == '\\' || static_cast<unsigned char>(c) > 127;
}

std::size_t quoted_length(std::string_view rest) {
  for (std::size_t at = 1; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == rest[0]) return at + 1;
    if (rest[at] == '\\') ++at;
  }
  return no_end;
}

std::size_t raw_string_length(std::string_view rest, std::size_t quote) {
  const std::size_t open = rest.find('(', quote);
  if (open == no_end) return no_end;
  const std::string close = ')' + std::string(rest.substr(quote + 1, open - quote - 1)) + '"';
  const std::size_t end = rest.find(close, open);
  return end == no_end ? no_end : end + close.size();
}

std::size_t token_length(std::string_view rest) {
  if (rest[0] == '"' || rest[0] == '\'') return quoted_length(rest);
  if (is_word_letter(rest[0])) {
    const bool is_number = is_digit(rest[0]);
    std::size_t end = 1;
    while (end < rest.size() &&
           (is_word_letter(rest[end]) || (is_number && (rest[end] == '\'' || rest[end] == '.'))))
      ++end;
    const bool is_raw = rest.substr(end).starts_with('"') &&
                        Token{rest.substr(0, end)}.is_one_of({"R", "LR", "uR", "UR", "u8R"});
    return is_raw ? raw_string_length(rest, end) : end;
  }
  if (rest.starts_with("<<<") || rest.starts_with("...")) return 3;
  const Token pair{rest.substr(0, 2)};
  if (pair.is_one_of({"/*", "//", "<%"})) return no_end;
  return pair.is_one_of({"::", "->", "==", "!=", "<=", "<<"}) ? 2 : 1;
}

}  // namespace

bool Token::is_word() const {
  return is_word_letter(text[0]) && !is_digit(text[0]) && text.back() != '"';
}

bool lex(std::string_view text, std::vector<Token>& tokens) {
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\n\v\f\r", at)) != no_end;) {
    const std::string_view rest = text.substr(at);
    const std::size_t length =
        rest[0] == '#' ? std::min(rest.find('\n'), rest.size()) : token_length(rest);
    if (length == no_end) return false;
    // A pragma is no part of a declaration.
    if (rest[0] != '#') tokens.push_back({rest.substr(0, length)});
    at += length;
  }
  return true;
}

std::size_t line_length(std::string_view text) {
  const std::size_t first_end = std::min(text.find('\n'), text.size());
  if (text.substr(0, first_end).find("R\"") == no_end || text.starts_with("# ")) return first_end;
  std::size_t at = 0;
  while (at < text.size() && text[at] != '\n') {
    const std::size_t length = token_length(text.substr(at));
    at += length == no_end ? 1 : length;
  }
  return at;
}

}  // namespace wheelgrid
