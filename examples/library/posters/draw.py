"""Draw a picture for each row of posters.csv, so that the example needs no image files."""

import csv
import random
from html import escape
from pathlib import Path

import pyvips

HERE = Path(__file__).parent
WIDTH, HEIGHT, HORIZON = 400, 470, 300
SCALE = 4
PAPER = "#f7efdc"
LIGHTS = {  # the sky above and below, the sun, the land far and near, the water, and a bright paint
    "dawn": "#8fb3c9 #fbd9b5 #fff6dc #a59bb8 #434a70 #6f93b0 #d9573b",
    "day": "#3f93c4 #cfe9ea #fff3b8 #7fb59a #245c50 #1f6f9c #d8402f",
    "dusk": "#5a3470 #f7944d #ffe39a #a34a62 #33203f #6b3463 #c92f35",
    "night": "#0e1c3a #35608a #f5f0d0 #27466b #0b1730 #16305a #e8b04a",
    "autumn": "#d9a441 #f7e3ae #fffaf0 #c9773a #5e3023 #3e7a78 #a82e22",
}


def shape(colour, *points, opacity=1):
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polygon points="{corners}" fill="{colour}" opacity="{opacity}"/>'


def box(colour, x, y, width, height, opacity=1):
    corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
    return shape(colour, *corners, opacity=opacity)


def ridge(colour, foot, height, step, opacity=1):
    peaks = [(x, foot - height * random.uniform(0.35, 1)) for x in range(0, WIDTH + step, step)]
    return shape(colour, (0, foot), *peaks, (WIDTH, foot), opacity=opacity)


def lighthouse(far, near, paint, sun):
    x = random.randint(110, 170)
    yield shape(sun, (x, 128), (WIDTH, 80), (WIDTH, 170), opacity=0.35)
    for band in range(5):
        top, half = 145 + band * 42, 17 + band * 3
        corners = (
            (x - half, top),
            (x + half, top),
            (x + half + 3, top + 42),
            (x - half - 3, top + 42),
        )
        yield shape(paint if band % 2 else PAPER, *corners)
    yield box(sun, x - 12, 116, 24, 24) + box(near, x - 24, 139, 48, 7)
    yield shape(near, (x - 18, 117), (x, 96), (x + 18, 117))
    cliff = (0, 335), (x - 30, 350), (x + 55, 346), (x + 85, 395), (x + 120, 410), (x + 160, HEIGHT)
    yield shape(near, *cliff, (0, HEIGHT))


def boats(far, near, paint, sun):
    for x, y, size, sail in (320, 325, 0.3, PAPER), (70, 345, 0.45, PAPER), (215, 405, 1.15, paint):
        yield f'<g transform="translate({x + random.randint(-20, 20)} {y}) scale({size})">'
        yield f'<path d="M4-240Q70-130 92-14H4z" fill="{sail}"/>'
        yield f'<path d="M-3-215Q-40-120-88-14H-3z" fill="{PAPER}"/>'
        yield shape(near, (-100, -7), (104, -7), (80, 18), (-66, 18)) + box(near, -2, -248, 4, 244)
        yield "</g>"


def windmills(far, near, paint, sun):
    yield f'<path d="M0 420Q160 365 400 385V{HEIGHT}H0z" fill="{near}"/>'
    for x, y, size in (70, 302, 0.33), (random.randint(230, 265), 392, 1):
        yield f'<g transform="translate({x} {y}) scale({size})">'
        yield shape(near, (-46, 0), (-24, -165), (0, -192), (24, -165), (46, 0))
        yield box(paint, -9, -40, 18, 32) + box(sun, -6, -92, 12, 16)
        for angle in range(random.randint(20, 60), 380, 90):
            sail = box(PAPER, 26, 0, 100, 25) + box(near, 0, -3, 130, 4)
            yield f'<g transform="translate(0 -165) rotate({angle})">{sail}</g>'
        yield "</g>"


def mountains(far, near, paint, sun):
    for x, top in (random.randint(290, 330), 175), (random.randint(120, 170), 115):
        yield shape(far, (x - 170, HORIZON), (x, top), (x + 170, HORIZON))
        snow = (x + 36, top + 45), (x + 12, top + 36), (x, top + 58), (x - 14, top + 36)
        yield shape(PAPER, (x, top), *snow, (x - 38, top + 46))
        yield shape(near, (x, top), (x + 170, HORIZON), (x + 25, HORIZON), opacity=0.35)
    yield ridge(near, HEIGHT, 45, 80)
    for x in 20, 55, 92, 335, 378:
        tall = random.randint(35, 55)
        for y in range(HEIGHT - 25, HEIGHT - 25 - 3 * tall, -tall * 2 // 3):
            half = 34 - (HEIGHT - y) / 7
            yield shape(near, (x - half, y), (x, y - tall * 1.2), (x + half, y))


def bridge(far, near, paint, sun):
    arches = "".join(f"M{x} 400V290a38 38 0 0 1 76 0V400z" for x in range(-38, WIDTH, 100))
    yield f'<path d="M-40 232H440V400H-40z{arches}" fill-rule="evenodd" fill="{near}"/>'
    for x in range(20, 230, 70):
        yield box(paint, x, 206, 66, 24)
        yield from (box(sun, x + 6 + 15 * window, 211, 9, 8) for window in range(4))
    yield box(near, 230, 200, 20, 32) + box(near, 250, 211, 42, 21) + box(near, 278, 198, 8, 14)
    for puff in range(6):
        x, y, radius = 278 - puff * 26, 186 - puff**0.7 * 14, 8 + puff * 3
        yield f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{PAPER}" opacity=".8"/>'


MOTIFS = {
    "Lighthouses": lighthouse,
    "Sailing boats": boats,
    "Windmills": windmills,
    "Mountains": mountains,
    "Bridges": bridge,
}


def poster(row):
    above, below, sun, far, near, water, paint = LIGHTS[row["light"]].split()
    x, y = random.randint(270, 340), 235 if row["light"] in ("dawn", "dusk") else 75
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 32}" height="{HEIGHT + 86}">'
    yield f'<linearGradient id="sky" x2="0" y2="1"><stop stop-color="{above}"/>'
    yield f'<stop offset="1" stop-color="{below}"/></linearGradient>'
    yield f'{box(PAPER, 0, 0, 999, 999)}<svg x="16" y="16" width="{WIDTH}" height="{HEIGHT}">'
    yield box("url(#sky)", 0, 0, WIDTH, HORIZON) + box(water, 0, HORIZON, WIDTH, HEIGHT)
    yield f'<circle cx="{x}" cy="{y}" r="36" fill="{sun}"/>' + ridge(far, HORIZON, 38, 50)
    for level in range(HORIZON + 8, HEIGHT, 13):
        yield box(sun, x - random.randint(10, 55), level, random.randint(30, 90), 2.5, opacity=0.5)
    yield from MOTIFS[row["motif"]](far, near, paint, sun)
    yield f'</svg><text x="{WIDTH / 2 + 16}" y="{HEIGHT + 63}" fill="{near}" text-anchor="middle"'
    yield ' font-family="sans-serif" font-size="32" font-weight="bold" letter-spacing="6">'
    yield f"{escape(row['place'].upper())}</text></svg>"


with (HERE / "posters.csv").open(encoding="utf-8", newline="") as table:
    for row in csv.DictReader(table):
        random.seed(row["number"])
        picture = pyvips.Image.svgload_buffer("".join(poster(row)).encode(), scale=SCALE)
        picture.flatten().jpegsave(HERE / f"{row['number']}.jpg", Q=88)
