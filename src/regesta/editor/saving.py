"""Writing a draft to its files."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

from regesta.editor.confinement import DraftFiles
from regesta.editor.draft import Draft, Row, Saved, saved_text, version_of
from regesta.editor.loading import drafted
from regesta.editor.subject import Subject
from regesta.editor.table_files import with_rows
from regesta.errors import RegestaError
from regesta.formats.text import BOM, decode
from regesta.mapping.loading import load_mapping
from regesta.mapping.native.files import DISK
from regesta.mapping.native.layers import short_name
from regesta.mapping.tables import read_entries
from regesta.sinks.atomic_file import AtomicFile


class ChangedOnDisk(RegestaError):
    """Saving would overwrite what someone else has written."""


def save(subject: Subject, draft: Draft, version: str) -> Saved:
    """Unless a run would refuse it. `version` is that of the file which the draft began as."""
    _insist_on(version, subject.file)
    with drafted(subject, draft):
        load_mapping(subject.spec)
    files = DraftFiles(subject, draft)
    rows = defaultdict[Path, list[Row]](list, {path: [] for path in files.new_tables})
    for row in draft.rows:
        rows[files.table_file(row)].append(row)
    tables = {path: _extended(path, each) for path, each in rows.items()}
    _insist_on(version, subject.file)
    for path, text in tables.items():
        _write(path, text)
    _write(subject.file, draft.text)
    return saved_text(subject)


def _insist_on(version: str, file: Path) -> None:
    if version_of(file) != version:
        raise ChangedOnDisk(
            f"{short_name(file)} has changed on disk since you opened it, so nothing was saved."
        )


def _extended(path: Path, rows: list[Row]) -> str:
    """Rows are added to the file as it is now, so that those of others stay."""
    text = DISK.read(path) if path.exists() else ""
    try:
        entries = read_entries(text)
    except ValueError as error:
        raise ChangedOnDisk(f"in {short_name(path)}, {error} Nothing was saved.") from None
    for row in rows:
        if entries.get(row.key, row.value) != row.value:
            raise ChangedOnDisk(f'{short_name(path)} has "{row.key}" by now, so nothing was saved.')
    return with_rows(text, [row for row in rows if row.key not in entries], path)


def _write(path: Path, text: str) -> None:
    """With the encoding and the line ends that the file has, so that a diff stays small."""
    old = path.read_bytes() if path.is_file() else b""
    chunks, encoding = decode([old])
    mark = BOM if old.startswith(BOM.encode(encoding)) else ""
    text = text.replace("\n", "\r\n") if "\r\n" in "".join(chunks) else text
    with closing(AtomicFile(path)) as file:
        file.write((mark + text).encode(encoding))
        file.commit()
