#include "client/formats/canvas.h"

#include <dlfcn.h>
#include <fontconfig/fontconfig.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/formats/pending_file.h"
#include "core/base/status.h"

namespace plume {
namespace {

// 1, 2 or 5 times a power of ten, for at most ten ticks.
int64_t TickStep(size_t length) {
  for (int64_t power = 1;; power *= 10) {
    for (const int64_t factor : {1, 2, 5}) {
      if (length <= 10 * factor * power) return factor * power;
    }
  }
}

// The environment and the release archive both have it beside their libraries.
std::filesystem::path FontFile() {
  Dl_info cairo;
  dladdr(reinterpret_cast<void*>(&cairo_create), &cairo);
  return std::filesystem::path(cairo.dli_fname).parent_path() / "../fonts/DejaVuSans.ttf";
}

// Makes it the only font, so that pictures need neither fonts nor settings from the system.
bool LoadFont() {
  static const bool loaded = [] {
    const std::unique_ptr<FcConfig, void (*)(FcConfig*)> fonts(FcConfigCreate(), FcConfigDestroy);
    return FcConfigAppFontAddFile(fonts.get(),
                                  reinterpret_cast<const FcChar8*>(FontFile().c_str())) == FcTrue &&
           FcConfigSetCurrent(fonts.get()) == FcTrue;
  }();
  return loaded;
}

}  // namespace

Canvas::Canvas(int width, int height)
    : surface_(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height),
               cairo_surface_destroy),
      pen_(cairo_create(surface_.get()), cairo_destroy) {
  cairo_set_source_rgb(pen(), 1, 1, 1);
  cairo_paint(pen());
  cairo_set_source_rgb(pen(), 0.1, 0.1, 0.1);
  cairo_set_line_width(pen(), 1);
  LoadFont();
  cairo_select_font_face(pen(), "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
}

void Canvas::Panel(int left, int top, int width, int height,
                   absl::FunctionRef<uint32_t(int, int)> colour) {
  cairo_surface_flush(surface_.get());
  auto* pixels = reinterpret_cast<uint32_t*>(cairo_image_surface_get_data(surface_.get()));
  const int stride = cairo_image_surface_get_stride(surface_.get()) / 4;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) pixels[(top + y) * stride + left + x] = colour(x, y);
  }
  cairo_surface_mark_dirty(surface_.get());
  cairo_rectangle(pen(), left - 0.5, top - 0.5, width + 1, height + 1);
  cairo_stroke(pen());
}

void Canvas::Line(double x, double y, double right, double down) {
  cairo_move_to(pen(), std::floor(x) + 0.5, std::floor(y) + 0.5);
  cairo_rel_line_to(pen(), right, down);
  cairo_stroke(pen());
}

void Canvas::Text(const std::string& text, double x, double y, double anchor, double size,
                  bool upwards) {
  cairo_save(pen());
  cairo_translate(pen(), x, y);
  if (upwards) cairo_rotate(pen(), -std::numbers::pi / 2);
  cairo_set_font_size(pen(), size);
  cairo_text_extents_t extents;
  cairo_text_extents(pen(), text.c_str(), &extents);
  const double room = cairo_image_surface_get_width(surface_.get()) - x - 10;
  if (anchor == 0 && extents.x_advance > room) {
    cairo_scale(pen(), room / extents.x_advance, room / extents.x_advance);
  }
  cairo_move_to(pen(), -anchor * extents.x_advance, 0.36 * size);
  cairo_show_text(pen(), text.c_str());
  cairo_restore(pen());
}

void Canvas::ResidueAxis(int left, int bottom, int width, size_t length, int64_t first) {
  for (const auto& [number, share] : ResidueTicks(length, first)) {
    Line(left + share * width, bottom, 0, kTick);
    Text(std::to_string(number), left + share * width, bottom + 19, 0.5);
  }
  Text("Residue", left + width / 2.0, bottom + 50, 0.5, 17);
}

absl::Status Canvas::Save(const std::filesystem::path& path) const {
  if (!LoadFont()) {
    return absl::NotFoundError(
        absl::StrCat("cannot draw ", path.string(), " without the font ", FontFile().string()));
  }
  PLUME_ASSIGN_OR_RETURN(const auto file, PendingFile::Create(path));
  cairo_status_t written = CAIRO_STATUS_SUCCESS;
  file->Open([&](const auto& hidden) {
    written = cairo_surface_write_to_png(surface_.get(), hidden.c_str());
  });
  return written == CAIRO_STATUS_SUCCESS ? PendingFile::Commit({file.get()}) : file->WriteError();
}

std::vector<std::pair<int64_t, double>> ResidueTicks(size_t length, int64_t first) {
  const int64_t step = TickStep(length);
  std::vector<std::pair<int64_t, double>> ticks;
  for (int64_t index = 0; index < length; ++index) {
    // A round number just after the first would be written over it.
    if (index == 0 || ((first + index) % step == 0 && 2 * index >= step)) {
      ticks.emplace_back(first + index, (static_cast<double>(index) + 0.5) / length);
    }
  }
  return ticks;
}

std::pair<size_t, size_t> CellsOfPixel(size_t pixel, size_t pixels, size_t cells) {
  const size_t first = pixel * cells / pixels;
  return {first, std::max((pixel + 1) * cells / pixels, first + 1)};
}

uint32_t Gradient(std::span<const uint32_t> stops, float share) {
  const float position = std::clamp(share, 0.0F, 1.0F) * (stops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(position), stops.size() - 2);
  uint32_t colour = 0;
  for (const uint32_t shift : {16, 8, 0}) {
    const double value = std::lerp(stops[stop] >> shift & 0xFFU, stops[stop + 1] >> shift & 0xFFU,
                                   position - static_cast<float>(stop));
    colour |= static_cast<uint32_t>(std::lround(value)) << shift;
  }
  return colour;
}

absl::Status CreatePictureFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return InvalidArgument("cannot create the folder ", folder, ": ", error.message());
  PendingFile::RemoveLeftoversIn(folder);
  return absl::OkStatus();
}

}  // namespace plume
