"""Choosing a source's key: a field that tells its records apart, in later exports too."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from regesta.errors import BadRecord
from regesta.inspect.stats import FormatStats, record_batches
from regesta.mapping.native.layers import merge
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.parser import parse_layer
from regesta.model.record import Record
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool
from regesta.project.toml_text import chain
from regesta.scaffold import keywords
from regesta.scaffold.fields import LINK, FieldInfo, is_ead
from regesta.scaffold.roles import is_image
from regesta.scaffold.source import FoundSource

_MAX_CANDIDATES = 6
_MIN_FILL_RATE = 0.5  # of a key; the records without one get a digest of their content
_BUCKETS = 256
# A record must keep its id when it is marked as internal, or a hold could keep the old one public.
_WITHOUT_AUDIENCE = r' | replace(" (\w+:)?audience ?= ?.\w*.")'
_COMPOUND_KEY_WORD = re.compile(r"\w+(id|nr|no|nummer)")


class KeyChoice(Struct):
    """The chosen key, the rules that make ids from it, and notes for the user."""

    selector: str | None  # None if the content alone tells the records apart
    chains: list[str]  # each gives an id without its prefix; the first that gives one counts
    notes: list[str] = []


def find_key(
    found: FoundSource, stats: FormatStats, fields: Sequence[FieldInfo], pool: Pool
) -> KeyChoice:
    """Choose the best key that is unique, or else a digest of each record's content.

    Each candidate is tried on every record, with the same rule that the mapping would have.
    """
    if found.format == "sql":
        return KeyChoice('meta("id")', ['meta("id")'])
    if stats.enveloped == stats.records:
        return KeyChoice('meta("id")', ['meta("id") | digest'])
    whole = "raw() | squish" if found.format == "xml" else "."
    if is_ead(found.format, fields):
        whole += _WITHOUT_AUDIENCE
    content = f'meta("parent"), {whole} | digest' if stats.nested else f"{whole} | digest"
    ranked = sorted((each for each in fields if _rank(each)), key=_rank)[:_MAX_CANDIDATES]
    options = [(each, _chains(each, content)) for each in ranked]
    *counts, distinct = _count_ids(found, [*(chains for _, chains in options), [content]], pool)
    notes = []
    if repeats := stats.records - distinct:
        notes.append(f"{repeats:,} of {stats.records:,} records repeat another exactly.")
    for (field, chains), count in zip(options, counts, strict=True):
        if count < distinct:
            notes.append(
                f"{field.selector} is no key: it tells {count:,} of {distinct:,} records apart."
            )
            continue
        if lacking := stats.records - field.stats.records:
            notes.append(
                f"{lacking:,} of {stats.records:,} records have no key, and go by their content."
            )
        return KeyChoice(field.selector, chains, notes)
    notes.append("A record whose content changes gets a new id. An id column would be better.")
    return KeyChoice(None, [content], notes)


def _rank(field: FieldInfo) -> tuple[object, ...]:
    """Return a field's rank as a key: lower is better, and an empty tuple rules it out.

    A title is ruled out even if it is unique, since titles get corrected.
    """
    if (
        field.stats.max_values != 1
        or field.fill_rate < _MIN_FILL_RATE
        or field.sensitive_kind
        or _is_row_number(field)
    ):
        return ()
    last = (field.words or [""])[-1]
    if is_image(field) or field.is_internal:
        return ()
    if last in keywords.KEY:
        kind = 0 if len(set(field.words) - keywords.FILLERS) == 1 else 1
    elif last in keywords.NUMBER or _COMPOUND_KEY_WORD.fullmatch(last):
        kind = 1
    elif field.share(LINK) == 1:
        kind = 2
    else:
        return ()
    return field.fill_rate < 1, len(field.steps) > 1 and kind < 2, kind, len(field.steps)


def _is_row_number(field: FieldInfo) -> bool:
    """Return whether a field only numbers the rows. Such numbers shift when a row is inserted."""
    is_bare = len(field.words) == 1 and field.has(keywords.NUMBER)
    is_small = field.share(lambda it: it.isdecimal() and int(it) <= field.stats.records) == 1
    return field.has(keywords.ROW) or (is_bare and is_small)


def _chains(field: FieldInfo, content: str) -> list[str]:
    step = "digest" if field.is_mostly(LINK) else "url_safe"
    return [f"{field.selector} | {step}", *([content] if field.fill_rate < 1 else [])]


def _count_ids(found: FoundSource, options: list[list[str]], pool: Pool) -> list[int]:
    """Count the different ids that each option gives. An id is kept as a hash of eight bytes."""
    rules = (f"k{n} = [{', '.join(map(chain, each))}]" for n, each in enumerate(options))
    text = "\n".join([f'format = "{found.format}"', "read_internal = true", "[fields]", *rules])
    buckets = [[array("Q") for _ in range(_BUCKETS)] for _ in options]
    tasks = ((None, batch) for batch in record_batches(found.read(), Report()))
    for _, hashes in pool.map(partial(_hash_ids, text, len(options)), tasks):
        for of_option, numbers in zip(buckets, hashes, strict=True):
            for number in numbers:
                of_option[number % _BUCKETS].append(number)
    return [sum(len(set(bucket)) for bucket in of_option) for of_option in buckets]


def _hash_ids(text: str, count: int, records: Sequence[Record]) -> list[list[int]]:
    hashes: list[list[int]] = [[] for _ in range(count)]
    for record in records:
        with suppress(BadRecord):
            mapped = _mapping(text).apply(record)
            for document in () if mapped.deleted else mapped.documents:
                for name, ids in document.items():
                    first = ids if isinstance(ids, str) else ids[0]
                    hashes[int(name[1:])].append(xxh3_64_intdigest(first.encode()))
    return hashes


@lru_cache(maxsize=1)
def _mapping(text: str) -> NativeMapping:
    return NativeMapping(merge([parse_layer(text, "keys", Path())]), {})
