#include "tests/support/support.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <sstream>

namespace plume {

double RelativeError(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    size += std::pow(static_cast<double>(expected[i]), 2);
  }
  return std::isnan(error) ? INFINITY : std::sqrt(error / size);
}

double LargestDifference(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double largest = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) != std::isnan(expected[i])) return INFINITY;
    largest = std::fmax(largest, std::abs(actual[i] - expected[i]));
  }
  return largest;
}

std::string RandomProtein(size_t length, unsigned seed) {
  constexpr std::string_view kLetters = "ACDEFGHIKLMNPQRSTVWY";
  std::mt19937 random(seed);
  std::string protein(length, ' ');
  for (char& letter : protein) letter = kLetters[random() % kLetters.size()];
  return protein;
}

std::filesystem::path NewFolder() {
  std::string path = testing::TempDir() + "/XXXXXX";
  CHECK(mkdtemp(path.data()) != nullptr);
  return path;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string WriteFile(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  CHECK(std::ofstream(path, std::ios::binary) << content);
  return path;
}

std::string Gzipped(std::string_view content) {
  const std::filesystem::path path = NewFolder() / "content.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  CHECK_EQ(gzclose(file), Z_OK);
  return ReadFile(path);
}

std::vector<std::string> FilesIn(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace plume
