"""What a mapping's chains can call on: parameters, tables and steps."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from regesta.errors import suggest
from regesta.formats.format import FORMATS
from regesta.mapping.native import verbatim
from regesta.mapping.native.files import mapping_files
from regesta.mapping.native.program import Step
from regesta.mapping.native.rules import Block, Rules, Written
from regesta.mapping.native.steps import Function, bind_step, find_step, python_steps
from regesta.mapping.native.syntax import Call, parse_call, parse_literal
from regesta.mapping.protocol import Params
from regesta.mapping.tables import Entries, Table, read_entries
from regesta.mapping.values import spread


class Resources:
    def __init__(self, rules: Rules, params: Params) -> None:
        self.params = rules.params | {name: params[name] for name in params if name in rules.params}
        self.misses: Counter[tuple[str, str]] = Counter()
        self.texts = list(rules.texts)  # every file that was read, and every plugin's release
        if rules.format and (release := FORMATS.release(rules.format.text)):
            self.texts.append(release)
        self.base = rules.base
        self._verbatim_files = rules.verbatim
        self.dropped = rules.dropped
        self.has_nulls = rules.format is not None and rules.format.text == "sql"
        self._declared_tables = rules.tables
        self._tables: dict[tuple[str | Path, str | None], Table] = {}
        self._own_steps: dict[str, Function] = {}
        for file in rules.python:
            with file.origin.blamed():
                source = self._read(file.folder / file.text)
            self._own_steps |= python_steps(source, str(file.folder / file.text))

    def param(self, name: str) -> list[str]:
        if name not in self.params:
            cure = suggest(name, self.params) or " Declare it under [params]."
            raise ValueError(f'no parameter "{name}".{cure}')
        return spread(self.params[name])

    def argument(self, text: str) -> Any:
        """The value of a literal, or of `param("name")`."""
        call = parse_call(text)
        if not (call and call.name == "param" and len(call.arguments) == 1):
            return parse_literal(text)
        values = self.param(str(parse_literal(call.arguments[0])))
        if len(values) > 1:
            raise ValueError(f"{text} has several values, but an argument takes one.")
        return values[0] if values else ""

    def is_verbatim(self, source: Written | Block) -> bool:
        return source.origin.file in self._verbatim_files

    def step(self, call: Call, source: Written) -> Step:
        is_verbatim, folder = self.is_verbatim(source), source.folder
        own = verbatim.STEPS | self._own_steps if is_verbatim else self._own_steps
        function, release = find_step(call.name, own)
        if release:
            self.texts.append(release)
        table = partial(self._table, folder=folder)
        step = bind_step(call, function, self.argument, table, is_verbatim)
        return verbatim.untidied(step) if is_verbatim else step

    def _table(self, name: str, column: str | None, folder: Path) -> Table:
        key = name if name in self._declared_tables else folder / name
        if (key, column) not in self._tables:
            if isinstance(key, Path) and not mapping_files().has(key):
                known = [*self._declared_tables, *(path.name for path in folder.glob("*.csv"))]
                raise ValueError(f'no table or file "{name}".{suggest(name, known)}')
            is_file = isinstance(key, Path)
            entries = (
                self._entries(folder / name, column) if is_file else self._declared(name, column)
            )
            label = name if column is None else f"{name}, column {column}"
            self._tables[key, column] = Table(label, entries, self.misses)
        return self._tables[key, column]

    def _declared(self, name: str, column: str | None) -> Entries:
        entries: Entries = {}
        for part in self._declared_tables[name]:
            if isinstance(part, Written):
                with part.origin.blamed():
                    entries |= self._entries(part.folder / part.text, column)
            elif column is None:
                entries |= part
        if column is not None and not entries:
            raise ValueError(
                f'the table "{name}" has no column "{column}". Only files have columns.'
            )
        return entries

    def _entries(self, path: Path, column: str | None) -> Entries:
        text = self._read(path)
        try:
            return read_entries(text, column)
        except ValueError as error:
            raise ValueError(f"in {path}, {error}") from None

    def _read(self, path: Path) -> str:
        if not mapping_files().has(path):
            raise ValueError(f'no file "{path}".')
        self.texts.append(mapping_files().read(path))
        return self.texts[-1]
