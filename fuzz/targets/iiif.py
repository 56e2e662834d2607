"""An Image API path is refused, or names a part of the image at a size that is allowed."""

from fuzz.mutation import mutated
from regesta.web.iiif.image_api import IiifError, read_view

NUMBERS = ["0", "1", "2", "50", "99.5", "100", "0.0001", "512", "513", "9999999999"]
SIDES = [1, 2, 3, 511, 512, 513, 4000, 100_000]
PIECES = [*"/,.!^:-+e0 9%\n\0٣", "pct:", "..", "inf", "nan", "max", "full"]


def trials(rng):
    whole, largest = (rng.choice(SIDES), rng.choice(SIDES)), rng.choice(SIDES)
    for _ in range(50):
        path = _path(rng)
        try:
            view = read_view(rng.choice([2, 3]), path, whole, largest)
        except IiifError:
            yield "refused"
            continue
        for axis in (0, 1):
            start, length, size = view.region[axis], view.region[axis + 2], view.size[axis]
            assert 0 <= start < start + length <= whole[axis], (path, view)
            assert 1 <= size <= min(length, largest), (path, largest, view)
        yield "served"
    assert max(read_view(3, "full/max/0/default.jpg", whole, largest).size) <= largest


def _path(rng):
    region = rng.choice(["full", "square", "{},{},{},{}", "pct:{},{},{},{}"])
    size = rng.choice(["max", "^max", "full", "{},", ",{}", "{},{}", "!{},{}", "pct:{}"])
    rest = rng.choice(["0/default.jpg", "!90/gray.png", "360.0/bitonal.webp"])
    path = f"{region}/{size}/{rest}".format(*rng.choices(NUMBERS, k=6))
    return mutated(rng, path, PIECES) if rng.random() < 0.3 else path
