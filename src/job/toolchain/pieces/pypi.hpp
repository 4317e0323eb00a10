#pragma once

#include "job/toolchain/provider.hpp"
#include "model/toolkit_recipe.hpp"

namespace wheelgrid {

/// Asks uv, and so the caller's own index, for the wheel and its sha256.
Package lock_pypi_piece(const Piece& piece, const LockRequest& request);

/// A lock holds no password. This adds that of the caller's index, if `url` is on its server.
std::string with_index_login(const std::string& url, const Variables& settings);

}  // namespace wheelgrid
