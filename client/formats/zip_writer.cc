#include "client/formats/zip_writer.h"

#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>

#include <algorithm>

namespace plume {

struct ZipWriter::Archive {
  // The sizes follow each entry, so miniz never goes back.
  static size_t Append(void* self, mz_uint64 offset, const void* data, size_t size) {
    Archive& archive = *static_cast<Archive*>(self);
    archive.end = offset + size;
    archive.out.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
    return archive.out ? size : 0;
  }

  std::ostream& out;
  uint64_t end = 0;
  mz_zip_archive zip = {};
};

ZipWriter::ZipWriter(std::ostream& out) : archive_(new Archive{out}) {
  archive_->zip.m_pWrite = Archive::Append;
  archive_->zip.m_pIO_opaque = archive_.get();
  // Left to itself, miniz switches too late when the last entry is the one that passes 4 GiB.
  mz_zip_writer_init_v2(&archive_->zip, 0, MZ_ZIP_FLAG_WRITE_ZIP64);
}

ZipWriter::~ZipWriter() { mz_zip_writer_end(&archive_->zip); }

bool ZipWriter::Add(const std::string& name, std::string_view head, size_t body_bytes,
                    ReadBody read) {
  bool whole = true;
  auto fill = [&](size_t offset, std::span<char> room) {
    if (offset == 0) body_offset_ = archive_->end + head.size();
    if (offset < head.size()) return head.copy(room.data(), room.size(), offset);
    offset -= head.size();
    room = room.first(std::min(room.size(), body_bytes - offset));
    whole = whole && (room.empty() || read(offset, room));
    return whole ? room.size() : 0;
  };
  const auto call = [](void* filler, mz_uint64 offset, void* room, size_t size) {
    return (*static_cast<decltype(fill)*>(filler))(offset, {static_cast<char*>(room), size});
  };
  return mz_zip_writer_add_read_buf_callback(&archive_->zip, name.c_str(), call, &fill,
                                             head.size() + body_bytes, nullptr, nullptr, 0,
                                             MZ_NO_COMPRESSION, nullptr, 0, nullptr, 0) != 0 &&
         whole;
}

bool ZipWriter::Finish() { return mz_zip_writer_finalize_archive(&archive_->zip) != 0; }

}  // namespace plume
