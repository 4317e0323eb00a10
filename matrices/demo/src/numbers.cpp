// Streams, std::filesystem and exceptions: the parts of libstdc++ that make a wheel too new for
// manylinux, or crash it, when the toolchain is set up wrongly.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "demo.hpp"

namespace demo {

void saxpy(float a, const std::vector<float>& x, std::vector<float>& y) {
  if (x.size() != y.size()) throw std::invalid_argument("x and y differ in length");
  if (!x.empty() && gpu_count() > 0) return saxpy_on_gpu(a, x, y);
  for (std::size_t i = 0; i < x.size(); ++i) y[i] += a * x[i];
}

double sum_file(const std::string& path) {
  if (std::filesystem::file_size(path) == 0) std::cerr << "empty file: " << path << '\n';
  std::ifstream file(path);
  double sum = 0;
  for (double number = 0; file >> number;) sum += number;
  if (!file.eof()) throw std::invalid_argument(path + " holds something that is not a number");
  return sum;
}

std::string build_info() {
  std::ostringstream text;
#if defined(__clang__)
  text << DEMO_VARIANT << " clang-" << __clang_major__;
#else
  text << DEMO_VARIANT << " gcc-" << __GNUC__;
#endif
  return text.str();
}

}  // namespace demo
