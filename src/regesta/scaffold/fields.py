"""What a source field's name and values give away."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from regesta.inspect.source_fields import keys_of
from regesta.inspect.stats import FieldStats, FormatStats
from regesta.mapping.functions.text import fold
from regesta.scaffold import keywords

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
class FieldInfo:
    selector: str
    steps: list[str]  # the names of its keys, or of its elements and attribute
    stats: FieldStats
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
            [word for word in words_in(step) if word not in keywords.FILLERS]
            for step in reversed(self.steps)
        )
        return next(filter(None, telling), [])

    @cached_property
    def sample(self) -> list[tuple[str, int]]:
        return self.stats.commonest.counts.most_common(_SAMPLE)

    @property
    def is_nested_attribute(self) -> bool:
        return "/@" in self.selector

    @property
    def is_descriptive(self) -> bool:
        """Every word of its name is one that catalogues show to their visitors."""
        telling = set(self.words) - keywords.FILLERS
        is_usual = bool(telling) and telling <= keywords.DESCRIPTIVE
        return (is_usual or self.is_keeper) and not self.is_nested_attribute

    @cached_property
    def is_keeper(self) -> bool:
        """An owner that is a museum, a library or an archive in every record, and wants credit."""
        owners = self.stats.commonest
        is_named = len(self.words) == 1 and self.has(keywords.KEEPER)
        is_known = is_named and owners.is_complete and bool(owners.counts)
        return is_known and all(map(keywords.INSTITUTION.search, owners.counts))

    @cached_property
    def is_find_spot(self) -> bool:
        return self.is_near_find or bool(keywords.FIND.search(" ".join(self.words)))

    @cached_property
    def secret(self) -> str | None:
        """What it seems to hold, if that is nobody else's business."""
        name = " ".join(self.words)
        if self.is_find_spot:
            return keywords.FIND_SPOT
        for what, pattern in keywords.PRIVATE.items():
            if pattern.search(name) and not self.is_keeper:
                return what
        if self.stats.emails or self.share(_PHONE) > 0.5:
            return keywords.CONTACT
        return keywords.MONEY if self.share(_MONEY) > 0.5 else None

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


def describe_fields(stats: FormatStats, is_xml: bool) -> list[FieldInfo]:
    """In the order in which the fields first appear."""
    internal = tuple(
        name.removesuffix("@audience")
        for name, each in stats.fields.items()
        if name.endswith("/@audience") and "internal" in each.commonest.counts
    )
    steps = _xml_steps if is_xml else keys_of
    fields = [
        FieldInfo(
            name, steps(name), each, each.records / stats.records, f"{name}/".startswith(internal)
        )
        for name, each in stats.fields.items()
    ]
    # A bare "lat" beside "Fundort" locates the find, and so may the place of an event "Fund".
    finds = [it for it in fields if keywords.FIND.search(" ".join(it.words))]
    typed = [it.steps[:-1] for it in fields if _names_a_find(it)]
    halves = (keywords.LATITUDE, keywords.LONGITUDE)
    has_pair = all(any(field.has(half) for field in fields) for half in halves)
    for field in fields:
        is_half = has_pair and field.has(keywords.AMBIGUOUS) and field.is_mostly(_NUMBER)
        is_own = any(field.steps[: len(parent)] == parent for parent in typed)
        is_located = is_half or field.has(keywords.COORDINATES)
        is_located = is_located and not field.has(keywords.NOT_A_FIND)
        is_place = is_own and (field.has(keywords.PLACE) or is_located)
        field.is_near_find = is_place or (is_located and bool(finds))
    return fields


def is_ead(format: str, fields: Sequence[FieldInfo]) -> bool:
    return format == "xml" and any(_EAD.intersection(field.steps) for field in fields)


def _names_a_find(field: FieldInfo) -> bool:
    """Whether it is the type of a place or of an event, and some record has a find there."""
    is_type = field.has(keywords.KIND) and field.has(keywords.PLACE | keywords.EVENT)
    values = (" ".join(words_in(value)) for value, _ in field.sample)
    return is_type and any(map(keywords.FIND.search, values))


def _xml_steps(selector: str) -> list[str]:
    steps = _ANY_NAMESPACE.sub(r"\1", selector).split("/")
    return [step.removeprefix("@").rpartition(":")[2] for step in steps]
