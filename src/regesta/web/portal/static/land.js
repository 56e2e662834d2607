// Coastlines with no tile server: land.svg, drawn onto Leaflet's tiles.

const TILE = 256;

export async function landLayer(address) {
  const svg = await (await fetch(address)).text();
  const world = Number(svg.match(/viewBox="0 0 (\d+)/)[1]);
  const coasts = svg.match(/^M.*z$/gm).map(coast);
  const style = getComputedStyle(document.documentElement);

  function createTile({ x, y, z }) {
    const side = Math.ceil(TILE * devicePixelRatio), span = world / 2 ** z, scale = side / span;
    const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
    const pen = canvas.getContext("2d"), land = new Path2D();
    const area = L.bounds([x * span, y * span], [(x + 1) * span, (y + 1) * span]);
    for (const shift of [-world, 0, world]) { // some coasts reach over the antimeridian
      const shifted = L.bounds(area.min.subtract([shift, 0]), area.max.subtract([shift, 0]));
      for (const { path, bounds } of coasts) {
        if (bounds.intersects(shifted)) land.addPath(path, { e: shift });
      }
    }
    pen.setTransform(scale, 0, 0, scale, -x * side, -y * side);
    pen.fillStyle = style.getPropertyValue("--land");
    pen.strokeStyle = style.getPropertyValue("--coast");
    pen.lineWidth = (0.8 * devicePixelRatio) / scale;
    pen.lineJoin = "round";
    pen.fill(land, "evenodd");
    pen.stroke(land);
    return canvas;
  }

  return new (L.GridLayer.extend({ createTile }))({ attribution: "Natural Earth" });
}

// An outline is its first point, and then the steps from each point to the next.
function coast(outline) {
  const numbers = outline.match(/-?\d+/g).map(Number), bounds = L.bounds([]);
  for (let n = 0, x = 0, y = 0; n < numbers.length; n += 2) {
    bounds.extend(L.point((x += numbers[n]), (y += numbers[n + 1])));
  }
  return { path: new Path2D(outline), bounds };
}
