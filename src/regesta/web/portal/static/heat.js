// Paints a heatmap's cells as a smooth picture of the map's present view.

const SCALE = 2; // screen pixels to one of the picture
const SPREAD = 2.4; // of a cell, in pixels of the picture
const COLOURS = ["#f2b134", "#ee7b30", "#cf3f3c", "#8c1d58", "#350f4a"]; // as in the legend
const FAINTEST = 0.12; // of a single object, at the edge of its spot

const palette = (() => {
  const pen = new OffscreenCanvas(256, 1).getContext("2d");
  const gradient = pen.createLinearGradient(0, 0, 256, 0);
  COLOURS.forEach((colour, n) => gradient.addColorStop(n / (COLOURS.length - 1), colour));
  pen.fillStyle = gradient;
  pen.fillRect(0, 0, 256, 1);
  return pen.getImageData(0, 0, 256, 1).data;
})();

// Where the cells are on the screen. Zoomed far out, the world shows more than once.
export function spotsOf(map, cells) {
  const view = map.getBounds(), spots = [];
  for (const [longitude, latitude, count] of cells) {
    let x = longitude + 360 * Math.ceil((view.getWest() - longitude) / 360);
    for (; x <= view.getEast(); x += 360) {
      spots.push({ at: map.latLngToContainerPoint([latitude, x]), x, latitude, count });
    }
  }
  return spots;
}

export function paint(map, spots) {
  const { x: width, y: height } = map.getSize().divideBy(SCALE).ceil();
  const density = densityOf(spots, width, height);
  const most = Math.log(density.reduce((a, b) => Math.max(a, b), 4));
  const picture = new ImageData(width, height);
  density.forEach((value, n) => {
    if (value < FAINTEST) return;
    const shade = 4 * Math.round((255 * Math.log(Math.max(value, 1))) / most); // counts vary widely
    picture.data.set(palette.subarray(shade, shade + 3), 4 * n);
    picture.data[4 * n + 3] = 225 * Math.min((value - FAINTEST) / 0.45, 1);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return L.svgOverlay(canvas, map.getBounds(), { className: "heat" }); // it takes any element
}

// A few objects get larger spots, to be found at a glance.
function densityOf(spots, width, height) {
  const density = new Float32Array(width * height);
  const spread = spots.length < 100 ? 2 * SPREAD : SPREAD;
  for (const { at, count } of spots) {
    const { x, y } = at.divideBy(SCALE);
    const own = spread / Math.sqrt(1 + Math.log10(count) / 3); // so that a large count covers no wide area
    const reach = own * Math.sqrt(2 * Math.log((4 * count) / FAINTEST));
    for (let row = Math.max(0, Math.ceil(y - reach)); row < Math.min(height, y + reach); row++) {
      for (let col = Math.max(0, Math.ceil(x - reach)); col < Math.min(width, x + reach); col++) {
        const distance = ((col - x) ** 2 + (row - y) ** 2) / own ** 2;
        density[row * width + col] += count * Math.exp(-distance / 2);
      }
    }
  }
  return density;
}
