"""Draw the portal's land.svg from Natural Earth's land at 1:50 million, which is public domain.

npm pack world-atlas@2.0.2 && tar xzf world-atlas-2.0.2.tgz
python tools/draw_land.py package/land-50m.json > src/regesta/web/portal/static/land.svg
"""

import json
import sys
from itertools import accumulate, pairwise
from pathlib import Path

from regesta.web.portal.maps import WORLD, projected

POLE = -90


def rings(topology):
    """Each coast in degrees, from TopoJSON's arcs of differences."""
    (x_scale, y_scale), (west, south) = (topology["transform"][it] for it in ("scale", "translate"))
    arcs = []
    for arc in topology["arcs"]:
        xs, ys = (accumulate(steps) for steps in zip(*arc, strict=True))
        arcs.append(
            [(x * x_scale + west, y * y_scale + south) for x, y in zip(xs, ys, strict=True)]
        )
    for polygon in topology["objects"]["land"]["geometries"][0]["arcs"]:
        for ring in polygon:
            yield [point for n in ring for point in (arcs[n] if n >= 0 else arcs[~n][::-1])]


def unwrapped(ring):
    """Without a jump at the antimeridian. A ring around the pole is closed along the map's edge."""
    points = [ring[0]]
    for x, y in ring[1:]:
        points.append((x + 360 * round((points[-1][0] - x) / 360), y))
    shift = 360 * round(sum(x for x, _ in points) / len(points) / 360)
    points = [(x - shift, y) for x, y in points]
    (first, _), (last, _) = points[0], points[-1]
    return points + ([(last, POLE), (first, POLE)] if abs(last - first) > 180 else [])


def outline(ring):
    points = [tuple(map(round, projected(point))) for point in ring]
    steps = [(x - x0, y - y0) for (x0, y0), (x, y) in pairwise(points) if (x, y) != (x0, y0)]
    if len(steps) < 3:
        return ""
    numbers = " ".join(f"{x} {y}" for x, y in steps).replace(" -", "-")
    return "M{} {}l{}z\n".format(*points[0], numbers)


def main(file):
    coasts = map(unwrapped, rings(json.loads(Path(file).read_text())))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WORLD} {WORLD}">')
    print("<!-- Made with Natural Earth, which is public domain, by tools/draw_land.py. -->")
    print('<path id="land" fill-rule="evenodd" vector-effect="non-scaling-stroke" d="')
    print("".join(map(outline, coasts)), end='"/>\n</svg>\n')


if __name__ == "__main__":
    main(sys.argv[1])
