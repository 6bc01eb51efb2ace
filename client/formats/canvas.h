// What all of Plume's pictures are drawn with. Lengths are in pixels, and colours are 0xRRGGBB.
#pragma once

#include <cairo/cairo.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace plume {

inline constexpr int kTick = 6;

class Canvas {
 public:
  Canvas(int width, int height);

  // A framed rectangle whose pixels are colour(x, y).
  void Panel(int left, int top, int width, int height,
             absl::FunctionRef<uint32_t(int, int)> colour);

  void Line(double x, double y, double right, double down);

  // `anchor` is the part of the text that lies before (x, y): 0 for none, 0.5 to centre it. Text
  // that would leave the picture is made smaller.
  void Text(const std::string& text, double x, double y, double anchor, double size = 15,
            bool upwards = false);

  // Ticks and a caption below a panel whose columns are the residues numbered from `first`.
  void ResidueAxis(int left, int bottom, int width, size_t length, int64_t first = 1);

  absl::Status Save(const std::filesystem::path& path) const;

 private:
  cairo_t* pen() const { return pen_.get(); }

  std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)> surface_;
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> pen_;
};

// Round residue numbers, at most ten and the first, each with its place as a share of the axis.
std::vector<std::pair<int64_t, double>> ResidueTicks(size_t length, int64_t first = 1);

// The cells [first, end) that a pixel shows when `cells` are spread over `pixels`. At least one.
std::pair<size_t, size_t> CellsOfPixel(size_t pixel, size_t pixels, size_t cells);

// The colour at `share`, from 0 to 1, of a scale through evenly spaced stops.
uint32_t Gradient(std::span<const uint32_t> stops, float share);

absl::Status CreatePictureFolder(const std::string& folder);

}  // namespace plume
