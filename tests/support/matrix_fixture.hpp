#pragma once

#include "matrix/matrix.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {

class MatrixFixture : public FolderTest {
 protected:
  Matrix load(std::string_view text) {
    write("wheelgrid.toml", text);
    request.file = path("wheelgrid.toml");
    return load_matrix(request);
  }

  Strings names(std::string_view text) {
    Strings names;
    for (const Cell& cell : load(text).cells) names.push_back(cell.name);
    return names;
  }

  std::string errors(std::string_view text) {
    return error_text([&] { load(text); });
  }

  MatrixRequest request{.date = "2026-12-25"};
};

}  // namespace wheelgrid
