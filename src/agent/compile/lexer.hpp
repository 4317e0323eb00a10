#pragma once

#include <vector>

#include "base/text.hpp"

namespace wheelgrid {

struct Token {
  std::string_view text;

  [[nodiscard]] bool is_word() const;
  [[nodiscard]] bool is_one_of(std::initializer_list<std::string_view> texts) const {
    return contains(texts, text);
  }
};

/// Adds the tokens of preprocessed C or C++, which must outlive them. False for a text that has
/// comments, digraphs or a literal with no end.
bool lex(std::string_view text, std::vector<Token>& tokens);

/// The length of the first line of such a text, without its end. A raw string may hold line ends.
std::size_t line_length(std::string_view text);

}  // namespace wheelgrid
