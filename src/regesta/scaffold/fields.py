"""What can be told about a source field from its name and its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from regesta.inspect.source_fields import keys_of
from regesta.inspect.stats import FieldStats, FormatStats
from regesta.mapping.functions.text import fold
from regesta.scaffold import keywords

LINK = re.compile(r"(https?://|urn:|ark:)\S+", re.I).fullmatch

_SAMPLE_SIZE = 200  # of the commonest values
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")
_ANY_NAMESPACE = re.compile(r'\*\[local-name\(\)="(.*?)"\]')
_CURRENCY = r"(?:[€$£¥]|EUR|USD|GBP|CHF|DM|Euro)"
_MONEY = re.compile(rf"{_CURRENCY} ?[\d.,' –-]+|[\d.,' –-]+ ?{_CURRENCY}", re.I).fullmatch
_PHONE = re.compile(r"\+\d[\d ()/-]{8,20}").fullmatch
_NUMBER = re.compile(r"[-+]?\d.*").fullmatch
_MOSTLY = 0.8  # the share of values that `is_mostly` asks for
_EAD_NAMES = frozenset({"did", "archdesc", "audience"})


@dataclass
class FieldInfo:
    """A source field with its statistics, and the tests on which `init` bases its guesses."""

    selector: str
    steps: list[str]  # the names of its keys, or of its elements and attribute
    stats: FieldStats
    fill_rate: float
    is_internal: bool = False  # some record marks it so, as EAD does with audience="internal"
    is_near_find: bool = False  # it may locate a find spot that another field names

    @cached_property
    def words(self) -> list[str]:
        """The words of its whole path, in lower case and without accents."""
        return [word for step in self.steps for word in _split_words(step)]

    @cached_property
    def subject(self) -> list[str]:
        """The words of the last step that has more than filler words: "title" in title.value."""
        significant = (
            [word for word in _split_words(step) if word not in keywords.FILLERS]
            for step in reversed(self.steps)
        )
        return next(filter(None, significant), [])

    @cached_property
    def sample(self) -> list[tuple[str, int]]:
        """Its commonest values, each with its count."""
        return self.stats.commonest.counts.most_common(_SAMPLE_SIZE)

    @property
    def is_nested_attribute(self) -> bool:
        return "/@" in self.selector

    @property
    def is_descriptive(self) -> bool:
        """Whether every word of its name is one that catalogues show to their visitors."""
        significant = set(self.words) - keywords.FILLERS
        is_usual = bool(significant) and significant <= keywords.DESCRIPTIVE
        return (is_usual or self.is_holding_institution) and not self.is_nested_attribute

    @cached_property
    def is_holding_institution(self) -> bool:
        """Whether it names an owner that is always a museum, a library or an archive.

        Such an owner wants to be credited, unlike a private one.
        """
        owners = self.stats.commonest
        is_named = len(self.words) == 1 and self.has(keywords.OWNER)
        is_known = is_named and owners.is_complete and bool(owners.counts)
        return is_known and all(map(keywords.INSTITUTION.search, owners.counts))

    @cached_property
    def is_find_spot(self) -> bool:
        return self.is_near_find or bool(keywords.FIND.search(" ".join(self.words)))

    @cached_property
    def sensitive_kind(self) -> str | None:
        """The kind of confidential data that it seems to hold, such as a price, or None."""
        name = " ".join(self.words)
        if self.is_find_spot:
            return keywords.FIND_SPOT
        for what, pattern in keywords.PRIVATE.items():
            if pattern.search(name) and not self.is_holding_institution:
                return what
        if self.stats.emails or self.share(_PHONE) > 0.5:
            return keywords.CONTACT
        return keywords.MONEY if self.share(_MONEY) > 0.5 else None

    def has(self, words: frozenset[str]) -> bool:
        """Return whether its name has any of these words."""
        return not words.isdisjoint(self.words)

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of its commonest values that pass `test`, weighted by their counts."""
        total = sum(count for _, count in self.sample)
        return sum(count for value, count in self.sample if test(value)) / (total or 1)

    def is_mostly(self, test: Callable[[str], object]) -> bool:
        return self.share(test) >= _MOSTLY


def describe_fields(stats: FormatStats, is_xml: bool) -> list[FieldInfo]:
    """Describe each source field, in the order in which the fields first appear."""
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
    _mark_find_locations(fields)
    return fields


def is_ead(format: str, fields: Sequence[FieldInfo]) -> bool:
    """Return whether the records seem to be those of an EAD finding aid."""
    return format == "xml" and any(_EAD_NAMES.intersection(field.steps) for field in fields)


def _mark_find_locations(fields: Sequence[FieldInfo]) -> None:
    """Mark the fields that may locate a find spot, though their own names do not say so.

    A bare "lat" beside "Fundort" locates the find, and so may the place of an event "Fund".
    """
    finds = [it for it in fields if keywords.FIND.search(" ".join(it.words))]
    find_parents = [it.steps[:-1] for it in fields if _is_find_type(it)]
    axes = (keywords.LATITUDE, keywords.LONGITUDE)
    has_pair = all(any(field.has(axis) for field in fields) for axis in axes)
    for field in fields:
        is_axis = has_pair and field.has(keywords.AMBIGUOUS) and field.is_mostly(_NUMBER)
        is_below_find = any(field.steps[: len(parent)] == parent for parent in find_parents)
        is_located = is_axis or field.has(keywords.COORDINATES)
        is_located = is_located and not field.has(keywords.NOT_A_FIND)
        is_place = is_below_find and (field.has(keywords.PLACE) or is_located)
        field.is_near_find = is_place or (is_located and bool(finds))


def _is_find_type(field: FieldInfo) -> bool:
    """Return whether a field is the type of a place or event, and has a value that means a find."""
    is_type = field.has(keywords.KIND) and field.has(keywords.PLACE | keywords.EVENT)
    values = (" ".join(_split_words(value)) for value, _ in field.sample)
    return is_type and any(map(keywords.FIND.search, values))


def _split_words(name: str) -> list[str]:
    plain = name if name.isascii() else "".join(_fold_letter(letter) for letter in name)
    return [word.lower() for word in _WORD.findall(plain)]


def _fold_letter(letter: str) -> str:
    return fold(letter).upper() if letter.isupper() else fold(letter)


def _xml_steps(selector: str) -> list[str]:
    steps = _ANY_NAMESPACE.sub(r"\1", selector).split("/")
    return [step.removeprefix("@").rpartition(":")[2] for step in steps]
