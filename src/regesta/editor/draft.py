"""The mapping file as it is on disk, and the work on it that is not saved yet."""

from pathlib import Path

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from regesta.editor.subject import Subject
from regesta.mapping.native.files import DISK


class Row(Struct, frozen=True):
    """An entry that waits to be added to a table file."""

    table: str  # the file, as the mapping names it
    key: str
    value: str


class Draft(Struct, frozen=True):
    text: str
    rows: tuple[Row, ...] = ()


class Saved(Struct):
    text: str
    version: str


def version_of(file: Path) -> str:
    """Empty if there is no such file."""
    return xxh3_64_hexdigest(file.read_bytes()) if file.is_file() else ""


def saved_text(subject: Subject) -> Saved:
    version = version_of(subject.file)  # first, so that a write in between counts as a change
    text = DISK.read(subject.file) if version else ""
    if all(line.lstrip().startswith("#") for line in text.split("\n") if line.strip()):
        text = f"{text.rstrip()}\n".lstrip() + subject.starter
    return Saved(text, version)
