"""The epochs into which xCurator divides history, under the names that its API gives them."""

from typing import NamedTuple


class Epoch(NamedTuple):
    name: str
    start: int | None  # its first year
    end: int | None  # the first year after it


EPOCHS = (
    Epoch("Ur - und Frühgeschichte", None, -3000),
    Epoch("Antike", -3000, 565),
    Epoch("Frühes Mittelalter", 565, 950),
    Epoch("Romanik", 950, 1200),
    Epoch("Gotik", 1200, 1400),
    Epoch("Renaissance", 1400, 1575),
    Epoch("Barock", 1575, 1770),
    Epoch("Romantik", 1770, 1855),
    Epoch("Moderne", 1855, 1945),
    Epoch("Postmoderne", 1945, None),
)


def epoch_of(year: int) -> Epoch:
    return next(epoch for epoch in EPOCHS if epoch.end is None or year < epoch.end)
