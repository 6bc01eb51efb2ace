#include "client/formats/attention_picture.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "client/formats/canvas.h"

namespace plume {
namespace {

// In pixels.
constexpr int kLeft = 100;
constexpr int kTop = 80;
constexpr int kPlotWidth = 1000;
constexpr int kPlotHeight = 60;
constexpr int kTrackHeight = kPlotHeight + 34;

void DrawTrack(Canvas& canvas, const AttentionTrack& track, int top) {
  const float highest = std::max(std::ranges::max(track.weights), 1e-12F);
  std::vector<float> heights(kPlotWidth);
  for (int x = 0; x < kPlotWidth; ++x) {
    const auto [first, end] = CellsOfPixel(x, kPlotWidth, track.weights.size());
    heights[x] =
        std::ranges::max(track.weights.subspan(first, end - first)) / highest * kPlotHeight;
  }
  canvas.Text(track.caption, kLeft, top - 13, 0);
  canvas.Panel(kLeft, top, kPlotWidth, kPlotHeight, [&](int x, int y) {
    return kPlotHeight - y - 0.5 <= heights[x] ? 0x195AAF : 0xFFFFFF;
  });
  canvas.Text(absl::StrFormat("%.2g", highest), kLeft - 7, top + 5, 1, 12);
  canvas.Text("0", kLeft - 7, top + kPlotHeight - 3, 1, 12);
}

}  // namespace

absl::Status WriteAttentionPicture(const std::filesystem::path& path, const std::string& title,
                                   std::span<const AttentionTrack> tracks, size_t length) {
  const int bottom = kTop + static_cast<int>(tracks.size() - 1) * kTrackHeight + kPlotHeight;
  Canvas canvas(kLeft + kPlotWidth + 40, bottom + 75);
  canvas.Text(title, kLeft, 28, 0, 20);
  for (size_t i = 0; i < tracks.size(); ++i) {
    DrawTrack(canvas, tracks[i], kTop + static_cast<int>(i) * kTrackHeight);
  }
  canvas.ResidueAxis(kLeft, bottom, kPlotWidth, length);
  canvas.Text("Attention", 22, (kTop + bottom) / 2.0, 0.5, 17, /*upwards=*/true);
  return canvas.Save(path);
}

}  // namespace plume
