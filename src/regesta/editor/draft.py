"""The draft, which is a mapping file with unsaved changes: loading it safely, and saving it.

A draft may use only the files that the saved mapping uses, and those in its table folder. What is
saved has passed this check too, so no text from a browser ever leads to another file.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from regesta.editor.tables import (
    TABLE_FOLDER,
    TableRow,
    is_offered,
    named_in,
    table_files,
    with_rows,
)
from regesta.editor.workspace import Workspace
from regesta.errors import ConfigError, RegestaError, suggest
from regesta.formats.text import BOM, decode
from regesta.mapping.loader import load_layers, load_mapping
from regesta.mapping.native.layers import (
    DISK,
    PRESETS,
    Files,
    check_params,
    merge,
    preset_names,
    read_layers,
    short_name,
)
from regesta.mapping.native.mapping import NativeMapping, compile_rules
from regesta.mapping.native.parser import parse_layer
from regesta.mapping.native.rules import Layer
from regesta.mapping.tables import read_entries
from regesta.mapping.values import flatten
from regesta.sinks.atomic_file import AtomicFile

_CURE = "The workbench opens only files that the saved mapping names: name a new one in an editor."
_TABLE_CURE = f'{_CURE} Any "{TABLE_FOLDER}/NAME.csv" can be used too, or made.'


class Draft(Struct, frozen=True):
    """The own layer's unsaved text, and the rows that wait to be added to table files."""

    text: str
    rows: tuple[TableRow, ...] = ()


class SavedFile(Struct):
    """The own layer's text on disk, with the `version_of` its file."""

    text: str
    version: str


class ChangedOnDisk(RegestaError):
    """Saving would overwrite what someone else has written."""


def version_of(file: Path) -> str:
    """Return a digest of a file's content, or "" if there is no such file."""
    return xxh3_64_hexdigest(file.read_bytes()) if file.is_file() else ""


def saved_text(workspace: Workspace) -> SavedFile:
    """Read the own layer. If it is missing or holds only comments, add the initial text."""
    version = version_of(workspace.file)  # first, so that a write in between counts as a change
    text = DISK.read(workspace.file) if version else ""
    if all(line.lstrip().startswith("#") for line in text.split("\n") if line.strip()):
        text = f"{text.rstrip()}\n".lstrip() + workspace.initial_text
    return SavedFile(text, version)


@contextmanager
def draft_layers(workspace: Workspace, draft: Draft) -> Iterator[list[Layer]]:
    """Provide the layers, of which the last is the draft. Mappings loaded meanwhile see it too."""
    files = DraftFiles(workspace, draft)
    with files.in_use():
        layers = load_layers(workspace.spec)
        files.refuse_new_tables(layers)
        yield layers


def has_rules(layers: list[Layer]) -> bool:
    return any(layer.fields or layer.base for layer in layers)


def compile_layers(
    workspace: Workspace, layers: list[Layer], interpreted: bool = False
) -> NativeMapping:
    """Compile the layers without running their examples. Call this within `draft_layers`."""
    rules = merge(layers)
    check_params(workspace.spec.params, rules.params)
    return compile_rules(rules, workspace.spec.params, interpreted=interpreted)


def draft_mapping(workspace: Workspace, draft: Draft) -> NativeMapping | None:
    """Compile a draft. Return None if it has no rules yet."""
    with draft_layers(workspace, draft) as layers:
        return compile_layers(workspace, layers) if has_rules(layers) else None


def saved_mapping(workspace: Workspace) -> NativeMapping | None:
    """Compile the saved file, to compare with. Return None if it has no rules or has an error."""
    try:
        return draft_mapping(workspace, Draft(saved_text(workspace).text))
    except ConfigError:
        return None


def save(workspace: Workspace, draft: Draft, version: str) -> SavedFile:
    """Write a draft and its table rows, unless a run would refuse the mapping.

    `version` is that of the file from which the draft began.
    """
    _require_version(version, workspace.file)
    with draft_layers(workspace, draft):
        load_mapping(workspace.spec)
    files = DraftFiles(workspace, draft)
    rows = defaultdict[Path, list[TableRow]](list, {path: [] for path in files.new_tables})
    for row in draft.rows:
        rows[files.table_file(row)].append(row)
    tables = {path: _extended_table(path, each) for path, each in rows.items()}
    _require_version(version, workspace.file)
    for path, text in tables.items():
        _write(path, text)
    _write(workspace.file, draft.text)
    return saved_text(workspace)


def _require_version(version: str, file: Path) -> None:
    if version_of(file) != version:
        raise ChangedOnDisk(
            f"{short_name(file)} has changed on disk since you opened it, so nothing was saved."
        )


def _extended_table(path: Path, rows: list[TableRow]) -> str:
    """Add rows to a table file's current text, so that other people's rows stay."""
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
    """Write a file with the encoding and line ends that it has, so that a diff stays small."""
    old = path.read_bytes() if path.is_file() else b""
    chunks, encoding = decode([old])
    mark = BOM if old.startswith(BOM.encode(encoding)) else ""
    text = text.replace("\n", "\r\n") if "\r\n" in "".join(chunks) else text
    with closing(AtomicFile(path)) as file:
        file.write((mark + text).encode(encoding))
        file.commit()


class DraftFiles(Files):
    """The files as a mapping's loader sees them: the draft, and only those that it may use."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self._workspace, self._file, self._draft = workspace, workspace.file, draft
        self._layers, self._python, self.tables = _saved_files(workspace)
        offered = self._offered() - self.tables
        self.new_tables = {
            resolved for resolved in offered if not resolved.exists()
        }  # saving makes them
        self.tables |= offered

    def has(self, path: Path) -> bool:
        resolved = _resolved(path)
        if resolved == _resolved(self._file) or resolved in self.new_tables:
            return True
        known = (self._layers, self._python, self.tables)
        if not resolved.is_relative_to(PRESETS) and not any(resolved in each for each in known):
            raise ValueError(f'no table or file "{path.name}". {_CURE}')
        return path.is_file()

    def read(self, path: Path) -> str:
        if _resolved(path) == _resolved(self._file):
            self._check_own_layer()
            return self._draft.text
        rows = [row for row in self._draft.rows if self.table_file(row) == _resolved(path)]
        text = "" if _resolved(path) in self.new_tables else DISK.read(path)
        return with_rows(text, rows, path) if rows else text

    def table_file(self, row: TableRow) -> Path:
        resolved = _resolved(self._file.parent / row.table)
        is_code = (
            resolved in self._python or resolved in self._layers or resolved.suffix.lower() == ".py"
        )
        if is_code or resolved not in self.tables or resolved.is_relative_to(PRESETS):
            raise ConfigError(f'"{row.table}" is not a table file of this mapping.')
        return resolved

    def refuse_new_tables(self, layers: list[Layer]) -> None:
        """Refuse any other table file, even an unused one: once saved, it would be allowed."""
        declared = [name for layer in layers for name in layer.tables]
        for name in table_files(layers[-1], self._file.parent, declared):
            if _resolved(name.folder / name.text) not in self.tables:
                hint = suggest(name.text, declared) or " Declare it under [tables]."
                cure = f" {_TABLE_CURE}" if "." in name.text or "/" in name.text else hint
                raise name.origin.error(f'no table "{name.text}".{cure}')
        self._refuse_files_as_defaults(layers[-1])

    def _refuse_files_as_defaults(self, layer: Layer) -> None:
        """Refuse a new default that names a file. Another source might use it as a table."""
        for name, values in layer.params.items():
            files = {
                _resolved(self._file.parent / value) for value in flatten(values)
            } - self.tables
            if any(map(os.path.isfile, files)) and values != self._saved_default(name):
                raise ConfigError(f'the parameter "{name}" names a file. {_TABLE_CURE}')

    def _saved_default(self, name: str) -> object:
        with suppress(ConfigError):
            return _parsed(saved_text(self._workspace).text, self._file).params.get(name)
        return None

    def _offered(self) -> set[Path]:
        """Return the files in the table folder that the draft names."""
        try:
            layer = _parsed(self._draft.text, self._file)
        except ConfigError:
            return set()
        names = table_files(layer, self._file.parent, layer.tables)
        paths = (_resolved(name.folder / name.text) for name in names)
        return {resolved for resolved in paths if is_offered(resolved, self._file)}

    def _check_own_layer(self) -> None:
        layer = _parsed(self._draft.text, self._file)
        for name in layer.python:
            if _resolved(name.folder / name.text) not in self._python:
                raise name.origin.error(f'the workbench does not run "{name.text}". {_CURE}')
        for name in layer.extends:
            is_known = _resolved(name.folder / name.text) in self._layers
            if not is_known and name.text not in preset_names():
                cure = suggest(name.text, preset_names())
                raise name.origin.error(f'no preset "{name.text}".{cure} {_CURE}')


class _SavedLayerReader(Files):
    """Reads the saved layers, and notes their paths."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.paths: set[Path] = set()
        self.layers: list[tuple[Layer, Path]] = []

    def has(self, path: Path) -> bool:
        self.paths.add(_resolved(path))
        return _resolved(path) == _resolved(self._workspace.file) or path.is_file()

    def read(self, path: Path) -> str:
        is_own = _resolved(path) == _resolved(self._workspace.file)
        text = saved_text(self._workspace).text if is_own else DISK.read(path)
        self.layers.append((_parsed(text, path), path.parent))
        return text


def _saved_files(workspace: Workspace) -> tuple[set[Path], set[Path], set[Path]]:
    """Return the saved mapping's layers, Python files and tables. A broken layer names none."""
    recorder, declared = _SavedLayerReader(workspace), list[str]()
    with recorder.in_use(), suppress(ConfigError):
        layers = read_layers(workspace.spec.layers, Path(workspace.spec.folder))
        declared = [name for layer in layers for name in layer.tables]
    python, tables = set(), set()
    for layer, folder in recorder.layers:
        python |= {_resolved(folder / name.text) for name in layer.python}
        names = table_files(layer, folder, [*declared, *layer.tables])
        tables |= {_resolved(folder / name.text) for name in names}
        tables |= {_resolved(folder / name) for name in named_in(workspace.spec.params)}
    return recorder.paths, python, tables


@lru_cache(16)
def _parsed(text: str, file: Path) -> Layer:
    return parse_layer(text, short_name(file), file.parent)


def _resolved(path: Path) -> Path:
    try:
        return path.resolve()
    except ValueError:  # a NUL, which no file's name holds
        return Path()
