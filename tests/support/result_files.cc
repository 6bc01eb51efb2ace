#include "tests/support/result_files.h"

#include <miniz/miniz.h>

#include "tests/support/support.h"

namespace plume {

std::vector<float> Values(const HighFive::File& file, const std::string& key) {
  const HighFive::DataSet array = file.getDataSet(key);
  std::vector<float> values(array.getElementCount());
  array.read_raw(values.data());
  return values;
}

std::map<std::string, Npy> ReadNpz(const std::filesystem::path& path) {
  mz_zip_archive zip = {};
  CHECK(mz_zip_reader_init_file(&zip, path.c_str(), 0));
  std::map<std::string, Npy> arrays;
  mz_zip_archive_file_stat entry;
  for (mz_uint i = 0; mz_zip_reader_file_stat(&zip, i, &entry) != 0; ++i) {
    std::string bytes(entry.m_uncomp_size, '\0');
    CHECK(mz_zip_reader_extract_to_mem(&zip, i, bytes.data(), bytes.size(), 0));
    const size_t header_size = FromBytes<uint16_t>(bytes.substr(8, 2))[0];
    arrays[entry.m_filename] = {bytes.substr(10, header_size), bytes.substr(10 + header_size)};
  }
  mz_zip_reader_end(&zip);
  return arrays;
}

}  // namespace plume
