#pragma once

#include <filesystem>
#include <highfive/highfive.hpp>
#include <map>
#include <string>
#include <vector>

namespace plume {

template <typename T, typename Object>
T Attribute(const Object& object, const std::string& name) {
  return object.getAttribute(name).template read<T>();
}

std::vector<float> Values(const HighFive::File& file, const std::string& key);

struct Npy {
  std::string header;
  std::string data;
};

std::map<std::string, Npy> ReadNpz(const std::filesystem::path& path);

}  // namespace plume
