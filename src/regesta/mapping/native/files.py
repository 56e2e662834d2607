"""Where a mapping's files come from: the disk, unless an editor has unsaved text for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from regesta.formats.text import read_text


class Files:
    def has(self, path: Path) -> bool:
        """Asked before each file is read. A `ValueError` is blamed on the line that names it."""
        return path.is_file()

    def read(self, path: Path) -> str:
        return read_text(path)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Mappings that are loaded meanwhile get their files from here."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


DISK = Files()

_in_use = ContextVar("mapping_files", default=DISK)
mapping_files = _in_use.get
