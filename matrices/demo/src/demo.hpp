#pragma once

#include <string>
#include <vector>

namespace demo {

int gpu_count();
/// y = a*x + y. Throws std::runtime_error with the runtime's message.
void saxpy_on_gpu(float a, const std::vector<float>& x, std::vector<float>& y);

/// y = a*x + y, on a GPU if there is one.
void saxpy(float a, const std::vector<float>& x, std::vector<float>& y);
/// Adds up the numbers in a text file. Throws for a missing file, or a word that is no number.
double sum_file(const std::string& path);
/// The variant and the compiler, as in "cu126 gcc-13".
std::string build_info();

}  // namespace demo
