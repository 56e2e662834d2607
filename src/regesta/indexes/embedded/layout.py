"""The layout of the embedded index: its tantivy fields, and its files on disk.

An edition is the index for one schema. Each has a folder of its own, named for the schema's
fingerprint.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import tantivy
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from regesta.indexes import analysis
from regesta.indexes.embedded import spatial
from regesta.indexes.entry import IDENTIFIER_FIELDS, TEXT_FIELDS, VERSION, EntryBuilder
from regesta.model.document import Document, from_json, to_json

HASH_PREFIXES = [f"{number:02x}" for number in range(256)]
FACET_PREFIX = "="  # before a facet's value, which tantivy could otherwise take for a date
EDITION_PATTERN = "edition-" + "[0-9a-f]" * 16
_SEGMENT_ENDINGS = ("fast", "fieldnorm", "idx", "pos", "store", "term")


def _tantivy_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("id", "mark"):
        builder.add_text_field(name, stored=True, tokenizer_name="raw", index_option="basic")
    for name in ("receipt", "audience", *IDENTIFIER_FIELDS):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in TEXT_FIELDS:
        builder.add_text_field(name, tokenizer_name=analysis.ANALYZER)
    builder.add_json_field("facet", fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("sort_title", fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("first_year", "last_year", "created", "updated"):
        builder.add_integer_field(name, fast=True, indexed=name.endswith("year"))
    spatial.add_fields(builder)
    builder.add_boolean_field("is_mark", indexed=True)
    return builder.build()


FIELDS = _tantivy_schema()
# Finds the one document that is our own. It holds a random mark, which is new in each commit.
COMMIT_MARK = tantivy.Query.term_query(FIELDS, "is_mark", True)


def content_term(document: Document) -> str:
    """Return a term made of a digest of the document's content and its id.

    It shows whether the index holds this version. Its first digits let ids be listed in parts.
    """
    return f"{xxh3_64_hexdigest(document.body)}{document.id}"


def id_in(term: str) -> str:
    """Return the id in a content term."""
    return term[16:]


def to_tantivy(document: Document, entry_builder: EntryBuilder) -> str:
    """Return a document's index entry as the JSON that tantivy takes."""
    fields = entry_builder.make(document, from_json(document.body))
    fields["id"], fields["receipt"] = document.id, content_term(document)
    fields["facet"] = {
        key: [FACET_PREFIX + it for it in values] for key, values in fields["facet"].items()
    }
    if points := fields.pop("point", None):
        fields |= spatial.fields_of(points)
    return to_json(fields).decode()


def compatible_editions(edition: Path) -> Iterator[Path]:
    """Return the editions that have the same tantivy fields, whatever their schema."""
    return edition.parent.glob(f"edition-{VERSION:02x}*")


def fix_permissions(edition: Path) -> None:
    """Give two files the permissions of their folder.

    tantivy ignores the umask for them, which would shut out a portal that runs as another user.
    """
    for name in ("meta.json", ".managed.json"):
        with suppress(OSError):  # not every file system has modes
            (edition / name).chmod(edition.stat().st_mode & 0o666)


class IndexSnapshot(Struct):
    """An index as of its last commit, and the mark that went in with that commit."""

    searcher: tantivy.Searcher
    mark: str


def open_snapshot(edition: Path) -> IndexSnapshot | None:
    """Open an edition. Return None if it is missing, has had no commit, or is damaged."""
    if not is_intact(edition):  # tantivy would give wrong hits, or panic
        return None
    try:
        searcher = tantivy.Index.open(str(edition)).searcher()
        marks = searcher.search(COMMIT_MARK, 1).hits
        return IndexSnapshot(searcher, searcher.doc(marks[0][1])["mark"][0]) if marks else None
    except BaseException as error:
        if is_tantivy_error(error):
            return None
        raise


def is_tantivy_error(error: BaseException) -> bool:
    """Tell whether tantivy raised this. Damage can cause a panic, whose class is not public."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def is_intact(edition: Path) -> bool:
    """Tell whether every file of the last commit is there and matches its checksum."""
    try:
        meta = (edition / "meta.json").read_bytes()
        if all(_matches_checksum(edition / name) for name in _segment_files(meta)):
            return True
        # A writer may have committed meanwhile, and removed the segments that it merged.
        return meta != (edition / "meta.json").read_bytes() and is_intact(edition)
    except (FileNotFoundError, ValueError, KeyError):
        return False


def _segment_files(meta: bytes) -> Iterator[str]:
    for segment in json.loads(meta)["segments"]:
        name = segment["segment_id"].replace("-", "")
        yield from (f"{name}.{ending}" for ending in _SEGMENT_ENDINGS)
        if deletes := segment["deletes"]:
            yield f"{name}.{deletes['opstamp']}.del"


def _matches_checksum(path: Path) -> bool:
    try:
        status = path.stat()
        return _read_and_check(path, status.st_size, status.st_ctime_ns)
    except FileNotFoundError:
        return False


@lru_cache(1024)  # a server opens the index again after each curator's decision
def _read_and_check(path: Path, size: int, changed: int) -> bool:
    """Check a file against its CRC-32. `changed` is only part of the cache's key.

    A file ends in a JSON footer with the checksum, the footer's length and a magic number.
    """
    with path.open("rb") as file:
        file.seek(max(size - 8, 0))
        left = size - 8 - int.from_bytes(file.read(4), "little")
        if left < 0:
            return False
        file.seek(0)
        checksum = 0
        while left and (block := file.read(min(left, 2**20))):
            checksum, left = zlib.crc32(block, checksum), left - len(block)
        return bool(json.loads(file.read()[:-8])["crc"] == checksum)
