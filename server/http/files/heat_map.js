// Draws a table of numbers on a canvas, with axes and a scale. Lengths are in CSS pixels.

const LEFT = 64;
const TOP = 12;
const RIGHT = 110;
const BELOW = 52;
const NOT_COMPUTED = [217, 217, 217];

function colourOf(value, { least, most, stops }) {
  if (Number.isNaN(value)) return NOT_COMPUTED;
  const position = Math.min(Math.max((value - least) / (most - least), 0), 1) * (stops.length - 1);
  const stop = Math.min(Math.floor(position), stops.length - 2);
  return stops[stop].map((from, i) => from + (stops[stop + 1][i] - from) * (position - stop));
}

// Where several cells share a pixel it shows the one furthest from 0, so that none fades away.
function picture(width, height, columns, rows, valueAt, scale) {
  const values = new Float32Array(width * height).fill(Number.NaN);
  for (let row = 0; row < rows; ++row) {
    for (let column = 0; column < columns; ++column) {
      const value = valueAt(row, column);
      const pixel =
        Math.floor((row * height) / rows) * width + Math.floor((column * width) / columns);
      if (Number.isNaN(values[pixel]) || Math.abs(value) > Math.abs(values[pixel]))
        values[pixel] = value;
    }
  }
  const image = new ImageData(width, height);
  for (const [i, value] of values.entries())
    image.data.set([...colourOf(value, scale), 255], 4 * i);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// [cell, text] for the first residue, and for round numbers.
export function residueTicks(length, most = 10) {
  const steps = [1, 10, 100, 1e3, 1e4].flatMap((power) => [power, 2 * power, 5 * power]);
  const step = steps.find((each) => length <= most * each);
  const numbers = Array.from({ length: Math.floor(length / step) }, (_, i) => (i + 1) * step);
  return [...new Set([1, ...numbers])].map((number) => [number - 1, `${number}`]);
}

// `x` and `y` each have `cells`, `pixels`, `ticks` and a `title`. Returns a function from a mouse
// event to the [row, column] under it, or to null.
export function drawHeatMap(canvas, { x, y, scale, valueAt, marks = [] }) {
  const sharpness = Math.ceil(devicePixelRatio);
  canvas.width = (LEFT + x.pixels + RIGHT) * sharpness;
  canvas.height = (TOP + y.pixels + BELOW) * sharpness;
  canvas.style.width = `${canvas.width / sharpness}px`;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(sharpness, sharpness);
  pen.translate(LEFT, TOP);
  Object.assign(pen, {
    fillStyle: "#1a1a1a",
    font: "13px sans-serif",
    textBaseline: "middle",
    imageSmoothingEnabled: false,
  });

  const text = (words, left, top, align, angle = 0) => {
    pen.save();
    pen.translate(left, top);
    pen.rotate(angle);
    pen.textAlign = align;
    pen.fillText(words, 0, 0);
    pen.restore();
  };
  const panel = (left, width, columns, rows, values) => {
    const image = picture(
      Math.min(width, columns),
      Math.min(y.pixels, rows),
      columns,
      rows,
      values,
      scale,
    );
    pen.drawImage(image, left, 0, width, y.pixels);
    pen.strokeRect(left - 0.5, -0.5, width + 1, y.pixels + 1);
  };
  const middle = (axis, cell) => ((cell + 0.5) * axis.pixels) / axis.cells;

  panel(0, x.pixels, x.cells, y.cells, valueAt);
  for (const [row, column] of marks)
    pen.fillRect(middle(x, column) - 1.5, middle(y, row) - 1.5, 3, 3);
  for (const [cell, label] of x.ticks) {
    pen.fillRect(Math.floor(middle(x, cell)), y.pixels, 1, 5);
    text(label, middle(x, cell), y.pixels + 15, "center");
  }
  for (const [cell, label] of y.ticks) {
    pen.fillRect(-5, Math.floor(middle(y, cell)), 5, 1);
    text(label, -9, middle(y, cell), "right");
  }
  text(x.title, x.pixels / 2, y.pixels + 38, "center");
  text(y.title, 10 - LEFT, y.pixels / 2, "center", -Math.PI / 2);

  const valueOnScale = (share) => scale.most - share * (scale.most - scale.least);
  panel(x.pixels + 20, 16, 1, y.pixels, (row) => valueOnScale(row / (y.pixels - 1)));
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    text(`${valueOnScale(share)}`, x.pixels + 42, share * y.pixels, "left");
  }
  text(scale.title, x.pixels + 92, y.pixels / 2, "center", -Math.PI / 2);

  return ({ offsetX, offsetY }) => {
    const row = Math.floor(((offsetY - TOP) * y.cells) / y.pixels);
    const column = Math.floor(((offsetX - LEFT) * x.cells) / x.pixels);
    return row >= 0 && row < y.cells && column >= 0 && column < x.cells ? [row, column] : null;
  };
}
