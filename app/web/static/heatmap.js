// Read and paint a map: rows of numbers that cover the whole photo.
const heatmap = (() => {
  const SIDE = 160;
  // Red, green, blue and opacity, from a map's zero to its peak: shade, then clear, then a warm glow.
  const COLOURS = [[12, 10, 30, 185], [70, 20, 60, 110], [235, 90, 30, 70], [255, 170, 40, 85], [255, 235, 130, 105]];

  const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
  const peak = (map) => Math.max(...map.flat());

  // Catmull-Rom interpolation of at(0) to at(count - 1), each in the middle of its share of 0 to 1.
  function interpolate(at, count, share) {
    const position = share * count - 0.5;
    const cell = Math.floor(position);
    const t = position - cell;
    const [a, b, c, d] = [-1, 0, 1, 2].map((offset) => at(clamp(cell + offset, 0, count - 1)));
    return b + (t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))) / 2;
  }

  const along = (values, share) => interpolate((index) => values[index], values.length, share);
  const valueAt = (map, x, y) => Math.max(0, along(map.map((row) => along(row, x)), y));

  function paint(canvas, map) {
    canvas.width = canvas.height = SIDE;
    const picture = new ImageData(SIDE, SIDE);
    const top = peak(map);
    for (let x = 0; x < SIDE; x++) {
      const column = map.map((row) => along(row, (x + 0.5) / SIDE));
      for (let y = 0; y < SIDE; y++) {
        const level = clamp(along(column, (y + 0.5) / SIDE) / top, 0, 1) ** 0.7 * (COLOURS.length - 1);
        const stop = Math.min(Math.floor(level), COLOURS.length - 2);
        for (let channel = 0; channel < 4; channel++) {
          const [from, to] = [COLOURS[stop][channel], COLOURS[stop + 1][channel]];
          picture.data[4 * (y * SIDE + x) + channel] = from + (to - from) * (level - stop);
        }
      }
    }
    canvas.getContext("2d").putImageData(picture, 0, 0);
  }

  // 0 to 1 for each map: high where the point is near that map's peak and no other map is much stronger there.
  function claims(maps, x, y) {
    const values = maps.map((map) => valueAt(map, x, y));
    const strongest = Math.max(...values, 1e-9);
    return values.map((value, index) => Math.min(1, value / peak(maps[index])) * Math.sqrt(value / strongest));
  }

  return { paint, claims };
})();
