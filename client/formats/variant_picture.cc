#include "client/formats/variant_picture.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "client/formats/canvas.h"
#include "core/tasks/variants/notation.h"

namespace plume {
namespace {

// From hydrophobic through polar to charged, so that like residues lie together.
constexpr std::string_view kRows = "GAVLIMFYWPCSTNQHKRDE";

// In pixels.
constexpr int kLeft = 70;
constexpr int kTop = 75;
constexpr int kRowHeight = 20;
constexpr int kMapHeight = kRowHeight * kRows.size();
constexpr int kScaleWidth = 22;
constexpr size_t kWidestMap = 2400;

constexpr uint32_t kNotScored = 0xD9D9D9;
constexpr uint32_t kWildTypeMark = 0x303030;

// Red for worse than the wild type, and blue for better.
uint32_t Colour(float score, float reach) {
  constexpr std::array<uint32_t, 5> kStops = {0x8E0F20, 0xEE8A62, 0xFFFFFF, 0x67A9CF, 0x144A85};
  return std::isnan(score) ? kNotScored : Gradient(kStops, 0.5F + score / (2 * reach));
}

// Where several residues share a pixel it shows their mean.
float MeanScore(std::span<const float> scores) {
  float sum = 0;
  float count = 0;
  for (const float score : scores) {
    if (std::isnan(score)) continue;
    sum += score;
    ++count;
  }
  return count > 0 ? sum / count : NAN;
}

void DrawScale(Canvas& canvas, int left, float reach) {
  canvas.Panel(left, kTop, kScaleWidth, kMapHeight, [&](int /*x*/, int y) {
    return Colour(reach * (1 - 2.0F * y / (kMapHeight - 1)), reach);
  });
  for (int half = -2; half <= 2; ++half) {
    const double y = kTop + (kMapHeight - 1) * (2 - half) / 4.0;
    canvas.Line(left + kScaleWidth, y, kTick, 0);
    canvas.Text(absl::StrFormat("%g", reach * half / 2), left + kScaleWidth + 11, y, 0);
  }
  canvas.Text("ln p(new) \u2212 ln p(wild type)", left + 95, kTop + kMapHeight / 2.0, 0.5, 17,
              /*upwards=*/true);
}

}  // namespace

absl::Status WriteVariantPicture(const std::filesystem::path& path, const std::string& title,
                                 std::string_view wild_type, int64_t offset,
                                 std::span<const NamedScore> scores) {
  const size_t length = wild_type.size();
  std::vector<std::vector<float>> rows(kRows.size(), std::vector<float>(length, NAN));
  float reach = 2;
  for (const auto& [variant, score] : scores) {
    const auto parts = ParseNotation(variant);
    if (!parts.ok() || parts->size() != 1) continue;
    rows.at(kRows.find(parts->front().to)).at(parts->front().number - offset) = score;
    reach = std::max(reach, 2 * std::ceil(std::abs(score) / 2));
  }
  for (size_t position = 0; position < length; ++position) {
    if (const size_t row = kRows.find(wild_type[position]); row < rows.size())
      rows[row][position] = 0;
  }

  const size_t cell = std::clamp<size_t>(kWidestMap / length, 1, 16);
  const int width = static_cast<int>(std::min(kWidestMap, cell * length));
  Canvas canvas(std::max(kLeft + width + 150, 600), kTop + kMapHeight + 75);
  canvas.Text(title, kLeft, 28, 0, 20);
  canvas.Panel(kLeft, kTop, width, kMapHeight, [&](int x, int y) {
    const auto [first, end] = CellsOfPixel(x, width, length);
    const bool in_middle = std::abs(y % kRowHeight + 0.5 - kRowHeight / 2.0) < 2 &&
                           std::abs(x % cell + 0.5 - cell / 2.0) < 2;
    if (cell > 2 && in_middle && wild_type[first] == kRows[y / kRowHeight]) return kWildTypeMark;
    return Colour(MeanScore(std::span(rows[y / kRowHeight]).subspan(first, end - first)), reach);
  });
  for (size_t row = 0; row < kRows.size(); ++row) {
    canvas.Text({kRows[row]}, kLeft - 13, kTop + (row + 0.5) * kRowHeight, 0.5);
  }
  for (size_t position = 0; cell >= 8 && position < length; ++position) {
    canvas.Text({wild_type[position]}, kLeft + (position + 0.5) * cell, kTop - 10, 0.5,
                std::min<size_t>(cell + 1, 13));
  }
  canvas.Text("New residue", 22, kTop + kMapHeight / 2.0, 0.5, 17, /*upwards=*/true);
  canvas.ResidueAxis(kLeft, kTop + kMapHeight, width, length, offset);
  DrawScale(canvas, kLeft + width + 30, reach);
  return canvas.Save(path);
}

}  // namespace plume
