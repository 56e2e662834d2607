"""What a source field's name and values give away."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from regesta.inspect.source_fields import keys_of
from regesta.inspect.tally import FieldTally, Tally
from regesta.mapping.functions.text import fold
from regesta.scaffold import vocabulary

LINK = re.compile(r"(https?://|urn:|ark:)\S+", re.I).fullmatch

_SAMPLE = 200  # of the commonest values
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_ANY_NAMESPACE = re.compile(r'\*\[local-name\(\)="(.*?)"\]')
_SIGN = r"(?:[€$£¥]|EUR|USD|GBP|CHF|DM|Euro)"
_MONEY = re.compile(rf"{_SIGN} ?[\d.,' –-]+|[\d.,' –-]+ ?{_SIGN}", re.I).fullmatch
_PHONE = re.compile(r"\+\d[\d ()/-]{8,20}").fullmatch
_NUMBER = re.compile(r"[-+]?\d.*").fullmatch
_MOSTLY = 0.8
_EAD = frozenset({"did", "archdesc", "audience"})


@dataclass
class Clue:
    selector: str
    steps: list[str]  # the names of its keys, or of its elements and attribute
    tally: FieldTally
    fill_rate: float
    is_internal: bool = False  # some record marks it so, as EAD does with audience="internal"
    is_near_find: bool = False  # it may say where a find spot in another field is

    @cached_property
    def words(self) -> list[str]:
        """Those of its whole path."""
        return [word for step in self.steps for word in words_in(step)]

    @cached_property
    def subject(self) -> list[str]:
        """The words of the last step that says anything, as "title" does in title.value."""
        telling = (
            [word for word in words_in(step) if word not in vocabulary.FILLERS]
            for step in reversed(self.steps)
        )
        return next(filter(None, telling), [])

    @cached_property
    def sample(self) -> list[tuple[str, int]]:
        return self.tally.commonest.counts.most_common(_SAMPLE)

    @property
    def is_nested_attribute(self) -> bool:
        return "/@" in self.selector

    @property
    def is_descriptive(self) -> bool:
        """Every word of its name is one that catalogues show to their visitors."""
        telling = set(self.words) - vocabulary.FILLERS
        is_usual = bool(telling) and telling <= vocabulary.DESCRIPTIVE
        return (is_usual or self.is_keeper) and not self.is_nested_attribute

    @cached_property
    def is_keeper(self) -> bool:
        """An owner that is a museum, a library or an archive in every record, and wants credit."""
        owners = self.tally.commonest
        is_named = len(self.words) == 1 and self.has(vocabulary.KEEPER)
        is_known = is_named and owners.is_complete and bool(owners.counts)
        return is_known and all(map(vocabulary.INSTITUTION.search, owners.counts))

    @cached_property
    def is_find_spot(self) -> bool:
        return self.is_near_find or bool(vocabulary.FIND.search(" ".join(self.words)))

    @cached_property
    def secret(self) -> str | None:
        """What it seems to hold, if that is nobody else's business."""
        name = " ".join(self.words)
        if self.is_find_spot:
            return vocabulary.FIND_SPOT
        for what, pattern in vocabulary.PRIVATE.items():
            if pattern.search(name) and not self.is_keeper:
                return what
        if self.tally.emails or self.share(_PHONE) > 0.5:
            return vocabulary.CONTACT
        return vocabulary.MONEY if self.share(_MONEY) > 0.5 else None

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.words)

    def share(self, test: Callable[[str], object]) -> float:
        """Of its commonest values, those that pass."""
        total = sum(count for _, count in self.sample)
        return sum(count for value, count in self.sample if test(value)) / (total or 1)

    def is_mostly(self, test: Callable[[str], object]) -> bool:
        return self.share(test) >= _MOSTLY


def words_in(name: str) -> list[str]:
    plain = name if name.isascii() else "".join(_folded(letter) for letter in name)
    return [word.lower() for word in _WORD.findall(plain)]


def _folded(letter: str) -> str:
    return fold(letter).upper() if letter.isupper() else fold(letter)


def clues_in(tally: Tally, is_xml: bool) -> list[Clue]:
    """In the order in which the fields first appear."""
    internal = tuple(
        name.removesuffix("@audience")
        for name, each in tally.fields.items()
        if name.endswith("/@audience") and "internal" in each.commonest.counts
    )
    steps = _xml_steps if is_xml else keys_of
    clues = [
        Clue(name, steps(name), each, each.records / tally.records, f"{name}/".startswith(internal))
        for name, each in tally.fields.items()
    ]
    # A bare "lat" beside "Fundort" locates the find, and so may the place of an event "Fund".
    finds = [it for it in clues if vocabulary.FIND.search(" ".join(it.words))]
    typed = [it.steps[:-1] for it in clues if _names_a_find(it)]
    halves = (vocabulary.LATITUDE, vocabulary.LONGITUDE)
    has_pair = all(any(clue.has(half) for clue in clues) for half in halves)
    for clue in clues:
        is_half = has_pair and clue.has(vocabulary.AMBIGUOUS) and clue.is_mostly(_NUMBER)
        is_own = any(clue.steps[: len(parent)] == parent for parent in typed)
        is_located = is_half or clue.has(vocabulary.COORDINATES)
        is_located = is_located and not clue.has(vocabulary.NOT_A_FIND)
        is_place = is_own and (clue.has(vocabulary.PLACE) or is_located)
        clue.is_near_find = is_place or (is_located and bool(finds))
    return clues


def is_ead(format: str, clues: Sequence[Clue]) -> bool:
    return format == "xml" and any(_EAD.intersection(clue.steps) for clue in clues)


def _names_a_find(clue: Clue) -> bool:
    """Whether it is the type of a place or of an event, and some record has a find there."""
    is_type = clue.has(vocabulary.KIND) and clue.has(vocabulary.PLACE | vocabulary.EVENT)
    values = (" ".join(words_in(value)) for value, _ in clue.sample)
    return is_type and any(map(vocabulary.FIND.search, values))


def _xml_steps(selector: str) -> list[str]:
    steps = _ANY_NAMESPACE.sub(r"\1", selector).split("/")
    return [step.removeprefix("@").rpartition(":")[2] for step in steps]
