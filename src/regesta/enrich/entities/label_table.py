"""Label tables: local CSV or Excel files of names and their Wikidata ids."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import BinaryIO

from xxhash import xxh3_64_hexdigest

from regesta.enrich.entities.authority import (
    ANY_LANGUAGE,
    Candidate,
    NameInLanguage,
    WikidataItem,
    folded,
)
from regesta.enrich.entities.values import ITEM_ID, EntityType, as_point
from regesta.errors import ConfigError
from regesta.formats.format import FORMATS, ReadOptions, parse
from regesta.model.record import Record, Reject

_COLUMNS = {
    "id": "qid",
    "name": "text",
    "label": "text",
    "language": "lang",
    "type": "kind",
    "latitude": "lat",
    "longitude": "lon",
}
_KINDS: dict[str, EntityType] = {
    "PER": "PER",
    "MAKER": "PER",
    "LOC": "LOC",
    "ORG": "ORG",
    "MISC": "MISC",
}
_OTHER_NAME_WEIGHT = 0.2  # the weight of an alias or of a name in another language, against a label

_Row = dict[str, str]
_NameRow = tuple[str, str, float]  # id, language and weight


class LabelTable:
    """An authority in a file, which is read when it is first asked."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = path.name

    def fingerprint(self) -> str:
        with self._open() as file:
            return xxh3_64_hexdigest(file.read())

    def named(self, names: Sequence[NameInLanguage]) -> dict[NameInLanguage, list[Candidate]]:
        return {(name, language): self._candidates(name, language) for name, language in names}

    def items(self, ids: Sequence[str]) -> dict[str, WikidataItem]:
        return {id: item for id in ids if (item := self._content[0].get(id))}

    def _candidates(self, name: str, language: str) -> list[Candidate]:
        items, bearers = self._content
        weights: dict[str, float] = defaultdict(float)
        for id, code, weight in bearers.get(name, ()):
            share = 1 if code in (language, ANY_LANGUAGE) else _OTHER_NAME_WEIGHT
            weights[id] = max(weights[id], weight * share)
        return [Candidate(items[id], weight) for id, weight in weights.items()]

    @cached_property
    def _content(self) -> tuple[dict[str, WikidataItem], dict[str, list[_NameRow]]]:
        items: dict[str, WikidataItem] = {}
        bearers = defaultdict(list)
        for record in self._records():
            row = _row(record)
            try:
                item, names, weight = _item(row), _names(row), _weight(row)
            except ValueError as error:
                raise ConfigError(f"{record.place}: {error}") from None
            items[item.id] = items[item.id].filled_from(item) if item.id in items else item
            for language, name in names.items():
                bearers[folded(name)].append((item.id, language, weight))
        if not bearers:
            raise ConfigError(f'{self._path} has no names. It needs the columns "qid" and "text".')
        return items, bearers

    def _records(self) -> Iterator[Record]:
        format = FORMATS["xlsx" if self._path.suffix.lower() == ".xlsx" else "csv"]
        with self._open() as file:
            for piece in format.split(file, str(self._path), ReadOptions()):
                if isinstance(piece, Reject):
                    raise ConfigError(f"{piece.place}: {piece.cause}: {piece.detail}")
                if isinstance(piece, Record):
                    yield piece

    def _open(self) -> BinaryIO:
        try:
            return self._path.open("rb")
        except OSError as error:
            raise ConfigError(f"cannot read the table {self._path}: {error.strerror}") from None


def _row(record: Record) -> _Row:
    cells = ((name.strip().lower(), str(it).strip()) for name, it in parse(record).body.items())
    return {_COLUMNS.get(name, name): cell for name, cell in cells if cell}


def _item(row: _Row) -> WikidataItem:
    id = row.get("qid", "").rpartition("/")[2].upper()
    if not ITEM_ID.fullmatch(id):
        raise ValueError('the column "qid" must hold an id such as Q64.')
    point = None
    if "lat" in row or "lon" in row:
        point = as_point(_number(row, "lon"), _number(row, "lat"))
        if point is None:
            raise ValueError('"lat" goes from -90 to 90, and "lon" from -180 to 180.')
    role, language = row.get("role", "").lower(), _language(row)
    return WikidataItem(
        id,
        labels={} if role == "alias" else _names(row),
        descriptions={language: row["description"]} if "description" in row else {},
        articles=_names(row) if role == "wikipedia-title" and language != ANY_LANGUAGE else {},
        type=_KINDS.get(row.get("kind", "").upper(), "LOC" if point else None),
        point=point,
        country=row["country"].upper() if len(row.get("country", "")) == 2 else None,
    )


def _language(row: _Row) -> str:
    return row.get("lang", ANY_LANGUAGE).lower()


def _names(row: _Row) -> dict[str, str]:
    """Return a row's names by language."""
    columns = (re.fullmatch("(?:name|label)_([a-z]{2,3})", name) for name in row)
    names = {it[1]: row[it[0]] for it in columns if it}
    return names | {_language(row): row["text"]} if "text" in row else names


def _weight(row: _Row) -> float:
    if "weight" in row:
        return _number(row, "weight")
    return _OTHER_NAME_WEIGHT if row.get("role", "").lower() == "alias" else 1


def _number(row: _Row, column: str) -> float:
    try:
        if isfinite(number := float(row.get(column, "").replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f'the column "{column}" must hold a number.')
