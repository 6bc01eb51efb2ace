#include "client/formats/contact_picture.h"

#include <cairo/cairo.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>

#include "absl/strings/str_format.h"
#include "client/formats/pending_file.h"
#include "core/base/status.h"

namespace plume {
namespace {

// In pixels.
constexpr int kMapSize = 800;
constexpr int kLeft = 90;
constexpr int kTop = 60;
constexpr int kBottom = kTop + kMapSize;
constexpr int kScaleLeft = kLeft + kMapSize + 30;
constexpr int kScaleWidth = 22;
constexpr int kWidth = kScaleLeft + 120;
constexpr int kHeight = kBottom + 75;
constexpr int kTick = 6;

constexpr uint32_t kNotComputed = 0xD9D9D9;

using Surface = std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)>;

// White through blue to near black, ever darker, so that it also reads in greyscale.
uint32_t Colour(float probability) {
  if (std::isnan(probability)) return kNotComputed;
  constexpr std::array<std::array<float, 3>, 4> kStops = {
      {{255, 255, 255}, {110, 175, 225}, {25, 90, 175}, {10, 15, 60}}};
  const float position = std::clamp(probability, 0.0F, 1.0F) * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(position), kStops.size() - 2);
  uint32_t colour = 0;
  for (size_t channel = 0; channel < 3; ++channel) {
    const float value = std::lerp(kStops[stop][channel], kStops[stop + 1][channel],
                                  position - static_cast<float>(stop));
    colour = colour << 8U | static_cast<uint32_t>(std::lround(value));
  }
  return colour;
}

// Where several pairs share a pixel it shows the strongest, so that no contact fades away.
float Strongest(std::span<const float> probabilities, size_t length, size_t x, size_t y) {
  const auto first = [&](size_t pixel) { return pixel * length / kMapSize; };
  const auto end = [&](size_t pixel) { return std::max(first(pixel + 1), first(pixel) + 1); };
  float strongest = NAN;
  for (size_t i = first(y); i < end(y); ++i) {
    for (size_t j = first(x); j < end(x); ++j) {
      strongest = std::fmax(strongest, probabilities[i * length + j]);
    }
  }
  return strongest;
}

// 1, 2 or 5 times a power of ten, for at most ten ticks.
size_t TickStep(size_t length) {
  for (size_t power = 1;; power *= 10) {
    for (const size_t factor : {1, 2, 5}) {
      if (length <= 10 * factor * power) return factor * power;
    }
  }
}

class Canvas {
 public:
  Canvas() {
    cairo_set_source_rgb(pen(), 1, 1, 1);
    cairo_paint(pen());
    cairo_set_source_rgb(pen(), 0.1, 0.1, 0.1);
    cairo_set_line_width(pen(), 1);
    cairo_select_font_face(pen(), "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  }

  // A framed rectangle whose pixels are colour(x, y).
  template <typename ColourAt>
  void Panel(int left, int top, int width, int height, const ColourAt& colour) {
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

  void Line(double x, double y, double right, double down) {
    cairo_move_to(pen(), std::floor(x) + 0.5, std::floor(y) + 0.5);
    cairo_rel_line_to(pen(), right, down);
    cairo_stroke(pen());
  }

  // `anchor` is the part of the text that lies before (x, y): 0 for none, 0.5 to centre it.
  void Text(const std::string& text, double x, double y, double anchor, double size = 15,
            bool upwards = false) {
    cairo_save(pen());
    cairo_translate(pen(), x, y);
    if (upwards) cairo_rotate(pen(), -std::numbers::pi / 2);
    cairo_set_font_size(pen(), size);
    cairo_text_extents_t extents;
    cairo_text_extents(pen(), text.c_str(), &extents);
    if (extents.x_advance > kMapSize) {
      cairo_scale(pen(), kMapSize / extents.x_advance, kMapSize / extents.x_advance);
    }
    cairo_move_to(pen(), -anchor * extents.x_advance, 0.36 * size);
    cairo_show_text(pen(), text.c_str());
    cairo_restore(pen());
  }

  absl::Status Save(const std::filesystem::path& path) const {
    PLUME_ASSIGN_OR_RETURN(const auto file, PendingFile::Create(path));
    if (cairo_surface_write_to_png(surface_.get(), file->path().c_str()) != CAIRO_STATUS_SUCCESS) {
      return file->WriteError();
    }
    return PendingFile::Commit({file.get()});
  }

 private:
  cairo_t* pen() const { return pen_.get(); }

  Surface surface_ = {cairo_image_surface_create(CAIRO_FORMAT_RGB24, kWidth, kHeight),
                      cairo_surface_destroy};
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> pen_ = {cairo_create(surface_.get()), cairo_destroy};
};

void DrawAxes(Canvas& canvas, size_t length) {
  const size_t step = TickStep(length);
  for (size_t position = 1; position <= length; position = (position / step + 1) * step) {
    const double offset = (static_cast<double>(position) - 0.5) * kMapSize / length;
    canvas.Line(kLeft + offset, kBottom, 0, kTick);
    canvas.Text(std::to_string(position), kLeft + offset, kBottom + 19, 0.5);
    canvas.Line(kLeft - 1, kTop + offset, -kTick, 0);
    canvas.Text(std::to_string(position), kLeft - 11, kTop + offset, 1);
  }
  canvas.Text("Residue", kLeft + kMapSize / 2.0, kBottom + 50, 0.5, 17);
  canvas.Text("Residue", 22, kTop + kMapSize / 2.0, 0.5, 17, /*upwards=*/true);
}

void DrawScale(Canvas& canvas, bool has_gaps) {
  const int height = has_gaps ? kMapSize - 90 : kMapSize;
  canvas.Panel(kScaleLeft, kTop, kScaleWidth, height, [&](int /*x*/, int y) {
    return Colour(1 - static_cast<float>(y) / static_cast<float>(height - 1));
  });
  for (int fifth = 0; fifth <= 5; ++fifth) {
    const double y = kTop + (height - 1) * (1 - fifth / 5.0);
    canvas.Line(kScaleLeft + kScaleWidth, y, kTick, 0);
    canvas.Text(absl::StrFormat("%.1f", fifth / 5.0), kScaleLeft + kScaleWidth + 11, y, 0);
  }
  canvas.Text("Contact probability", kWidth - 35, kTop + height / 2.0, 0.5, 17, /*upwards=*/true);
  if (!has_gaps) return;
  canvas.Panel(kScaleLeft, kBottom - kScaleWidth, kScaleWidth, kScaleWidth,
               [](int /*x*/, int /*y*/) { return kNotComputed; });
  canvas.Text("in no", kScaleLeft + kScaleWidth + 11, kBottom - 20, 0);
  canvas.Text("window", kScaleLeft + kScaleWidth + 11, kBottom - 3, 0);
}

}  // namespace

absl::Status WriteContactPicture(const std::filesystem::path& path, const std::string& title,
                                 std::span<const float> probabilities, size_t length) {
  Canvas canvas;
  canvas.Text(title, kLeft, kTop / 2.0, 0, 20);
  canvas.Panel(kLeft, kTop, kMapSize, kMapSize,
               [&](int x, int y) { return Colour(Strongest(probabilities, length, x, y)); });
  DrawAxes(canvas, length);
  DrawScale(canvas, std::ranges::any_of(probabilities, [](float p) { return std::isnan(p); }));
  return canvas.Save(path);
}

}  // namespace plume
