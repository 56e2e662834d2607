"""Guessing what each source field is for."""

import re
from collections.abc import Sequence

from regesta.scaffold import vocabulary
from regesta.scaffold.clues import LINK, Clue

_MOST_FACETS = 10
_LONGEST_FACET = 80
_FEW_VALUES = 50
_PICTURE = re.compile(r"[^\n]*\.(jpe?g|png|gif|tiff?|webp|jp2)([?#]\S*)?|\S+/full/\S+/0/\w+", re.I)
_FIGURES = re.compile(r"[\d\W]*(T[\d:.+Z-]+)?|true|false", re.I).fullmatch


def find_title(clues: Sequence[Clue]) -> Clue | None:
    def rank(clue: Clue) -> tuple[object, ...]:
        subject = set(clue.subject)
        is_own = len(set(clue.words) - vocabulary.FILLERS) == 1  # not a related thing's
        is_title, is_name = subject & vocabulary.TITLE, subject & vocabulary.NAME
        kind = 3 if is_title else 2 if is_name and is_own else 1 if clue.is_descriptive else 0
        variety = len(clue.tally.commonest.counts) if kind < 2 else 0
        return (
            clue.fill_rate > 0.3,
            kind,
            is_own,
            variety,
            round(clue.fill_rate, 1),
            -len(clue.words),
        )

    return max(filter(_is_wording, clues), key=rank, default=None)


def find_facets(clues: Sequence[Clue]) -> list[Clue]:
    """Short values that come again and again. Where the name is a facet's, less will do."""

    def is_facet(clue: Clue) -> bool:
        tally, is_named = clue.tally, _is_named_facet(clue)
        commonest = [count for _, count in clue.sample[:_FEW_VALUES]]
        repeated = sum(count for count in commonest if count > 1) / tally.values
        is_short = clue.is_mostly(lambda value: len(value) <= _LONGEST_FACET)
        is_varied = len(commonest) > 1
        if is_named:
            return is_short and is_varied and (repeated > 0.1 or tally.values < _FEW_VALUES)
        is_few = len(clue.sample) < min(_FEW_VALUES, tally.values / 4)
        return is_short and is_varied and is_few and len(clue.steps) == 1 and clue.fill_rate > 0.5

    facets = [
        each for each in clues if each.fill_rate > 0.1 and _is_wording(each) and is_facet(each)
    ]
    facets.sort(key=lambda each: (not _is_named_facet(each), -round(each.fill_rate, 1)))
    return facets[:_MOST_FACETS]


def find_images(clues: Sequence[Clue]) -> list[Clue]:
    """Thumbnails come last."""
    images = [clue for clue in clues if is_image(clue) and not clue.secret]
    return sorted(images, key=lambda clue: "thumb" in " ".join(clue.words))


def is_image(clue: Clue) -> bool:
    link_words = vocabulary.IMAGE | vocabulary.FILLERS | {"url", "urls", "link", "src", "uri"}
    is_named = clue.has(vocabulary.IMAGE) and link_words.issuperset(clue.words)
    return clue.is_mostly(_PICTURE.fullmatch) or (is_named and clue.is_mostly(LINK))


def _is_named_facet(clue: Clue) -> bool:
    other = vocabulary.DESCRIPTIVE - vocabulary.FACET - vocabulary.NAME
    is_object_name = clue.words == ["object", "name"]  # what kind of thing it is, in Spectrum
    is_usual = clue.is_descriptive and clue.has(vocabulary.FACET) and not clue.has(other)
    return is_object_name or clue.is_keeper or is_usual


def _is_wording(clue: Clue) -> bool:
    if clue.secret or clue.is_nested_attribute or not clue.sample or is_image(clue):
        return False
    is_code = clue.words[-1:] and clue.words[-1] in vocabulary.KEY | vocabulary.NUMBER
    is_figure = clue.is_mostly(_FIGURES) and not clue.has(vocabulary.TITLE)
    return not (is_code or is_figure or clue.is_mostly(LINK))
