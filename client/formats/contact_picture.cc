#include "client/formats/contact_picture.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "client/formats/canvas.h"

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

constexpr uint32_t kNotComputed = 0xD9D9D9;
constexpr uint32_t kTrueContact = 0xC8501E;

// White through blue to near black, ever darker, so that it also reads in greyscale.
uint32_t Colour(float probability) {
  if (std::isnan(probability)) return kNotComputed;
  constexpr std::array<uint32_t, 4> kStops = {0xFFFFFF, 0x6EAFE1, 0x195AAF, 0x0A0F3C};
  return Gradient(kStops, probability);
}

// Where several pairs share a pixel it shows the strongest, so that no contact fades away.
float Strongest(absl::FunctionRef<float(size_t, size_t)> value, size_t length, size_t x, size_t y) {
  const auto [top, bottom] = CellsOfPixel(y, kMapSize, length);
  const auto [left, right] = CellsOfPixel(x, kMapSize, length);
  float strongest = NAN;
  for (size_t i = top; i < bottom; ++i) {
    for (size_t j = left; j < right; ++j) {
      strongest = std::fmax(strongest, value(i, j));
    }
  }
  return strongest;
}

void DrawAxes(Canvas& canvas, size_t length) {
  canvas.ResidueAxis(kLeft, kBottom, kMapSize, length);
  for (const auto& [number, share] : ResidueTicks(length)) {
    canvas.Line(kLeft - 1, kTop + share * kMapSize, -kTick, 0);
    canvas.Text(std::to_string(number), kLeft - 11, kTop + share * kMapSize, 1);
  }
  canvas.Text("Residue", 22, kTop + kMapSize / 2.0, 0.5, 17, /*upwards=*/true);
}

// A colour that is not on the scale, and its name on two lines.
struct Swatch {
  uint32_t colour;
  const char* top;
  const char* bottom;
};

void DrawScale(Canvas& canvas, const std::vector<Swatch>& swatches) {
  constexpr int kSwatchStep = 55;
  const int height = kMapSize - static_cast<int>(swatches.size()) * kSwatchStep;
  canvas.Panel(kScaleLeft, kTop, kScaleWidth, height, [&](int /*x*/, int y) {
    return Colour(1 - static_cast<float>(y) / static_cast<float>(height - 1));
  });
  for (int fifth = 0; fifth <= 5; ++fifth) {
    const double y = kTop + (height - 1) * (1 - fifth / 5.0);
    canvas.Line(kScaleLeft + kScaleWidth, y, kTick, 0);
    canvas.Text(absl::StrFormat("%.1f", fifth / 5.0), kScaleLeft + kScaleWidth + 11, y, 0);
  }
  canvas.Text("Contact probability", kWidth - 35, kTop + height / 2.0, 0.5, 17, /*upwards=*/true);
  int y = kTop + height;
  for (const Swatch& swatch : swatches) {
    y += kSwatchStep;
    canvas.Panel(kScaleLeft, y - kScaleWidth, kScaleWidth, kScaleWidth,
                 [&](int /*x*/, int /*y*/) { return swatch.colour; });
    canvas.Text(swatch.top, kScaleLeft + kScaleWidth + 11, y - 20, 0);
    canvas.Text(swatch.bottom, kScaleLeft + kScaleWidth + 11, y - 3, 0);
  }
}

}  // namespace

absl::Status WriteContactPicture(const std::filesystem::path& path, const std::string& title,
                                 std::span<const float> probabilities, size_t length,
                                 const TrueContacts* truth) {
  const auto predicted = [&](size_t i, size_t j) { return probabilities[i * length + j]; };
  const auto known = [&](size_t i, size_t j) {
    return truth->observed(i) && truth->observed(j) ? static_cast<float>(truth->Touch(i, j)) : NAN;
  };
  Canvas canvas(kWidth, kHeight);
  canvas.Text(title, kLeft, kTop / 2.0, 0, 20);
  canvas.Panel(kLeft, kTop, kMapSize, kMapSize, [&](int x, int y) {
    if (truth == nullptr || x >= y) return Colour(Strongest(predicted, length, x, y));
    const float touch = Strongest(known, length, x, y);
    return touch == 1 ? kTrueContact : Colour(touch);
  });
  DrawAxes(canvas, length);
  std::vector<Swatch> swatches;
  if (truth != nullptr)
    swatches = {{kTrueContact, "true", "contact"}, {kNotComputed, "not", "known"}};
  if (truth == nullptr &&
      std::ranges::any_of(probabilities, [](float p) { return std::isnan(p); })) {
    swatches = {{kNotComputed, "in no", "window"}};
  }
  DrawScale(canvas, swatches);
  return canvas.Save(path);
}

}  // namespace plume
