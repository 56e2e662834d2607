"""Adding a value that a lookup missed to its table."""

import os

from regesta.editor.confinement import DraftFiles
from regesta.editor.draft import Row
from regesta.editor.edits import Edit
from regesta.editor.sheet import Sheet
from regesta.errors import ConfigError


class AddEntry(Edit):
    """A table that a lower layer declares stays as it is, and the own layer adds to it."""

    table: str
    key: str
    value: str

    def apply(self, sheet: Sheet) -> None:
        own = sheet.get("tables", self.table)
        is_declared = any(self.table in layer.tables for layer in sheet.layers)
        if is_declared and not isinstance(own, str):
            sheet.put(["tables", self.table, self.key], self.value)
            return
        row = Row(self._file(sheet, own or self.table), self.key, self.value)
        sheet.rows = [*(it for it in sheet.rows if (it.table, it.key) != (row.table, row.key)), row]

    def _file(self, sheet: Sheet, name: str) -> str:
        """From the own layer's folder, though a layer in another may be the one that names it."""
        folder, tables = sheet.subject.file.parent, DraftFiles(sheet.subject, sheet.draft).tables
        if (folder / name).resolve() in tables:
            return name
        found = [path for path in tables if path.match(name)]
        if len(found) != 1:
            raise ConfigError(f'"{name}" is not a table of this mapping.')
        return os.path.relpath(found[0], folder)
