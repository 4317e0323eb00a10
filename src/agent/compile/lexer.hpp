#pragma once

#include <optional>
#include <vector>

#include "agent/compile/preprocessed.hpp"

namespace wheelgrid {

struct Token {
  std::string_view text;  // A whole line, for a #pragma.
  int file = 0;           // Counts into `Lexed::files`.
  int line = 0;

  [[nodiscard]] bool is_word() const;
  [[nodiscard]] bool is_one_of(std::initializer_list<std::string_view> texts) const {
    return contains(texts, text);
  }
};

struct Lexed {
  std::vector<LineMarker> files;  // The first marker of each.
  std::vector<Token> tokens;
};

/// Splits preprocessed C or C++, which must outlive the result. Empty for a text that has
/// comments, digraphs or a literal with no end.
std::optional<Lexed> lex(std::string_view text);

}  // namespace wheelgrid
