"""The mapping file as it is on disk, and the work on it that is not saved yet."""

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


class Draft(Struct, frozen=True):
    text: str
    rows: tuple[TableRow, ...] = ()


class SavedFile(Struct):
    text: str
    version: str


def version_of(file: Path) -> str:
    """Empty if there is no such file."""
    return xxh3_64_hexdigest(file.read_bytes()) if file.is_file() else ""


def saved_text(subject: Workspace) -> SavedFile:
    version = version_of(subject.file)  # first, so that a write in between counts as a change
    text = DISK.read(subject.file) if version else ""
    if all(line.lstrip().startswith("#") for line in text.split("\n") if line.strip()):
        text = f"{text.rstrip()}\n".lstrip() + subject.starter
    return SavedFile(text, version)


# MERGED A draft may use only the files that the saved mapping uses, and those in its table folder.
# MERGED
# MERGED Since what is saved has passed this check, no text from a browser ever leads to another file.
_CURE = "The workbench opens only files that the saved mapping names: name a new one in an editor."
_TABLE_CURE = f'{_CURE} Any "{TABLE_FOLDER}/NAME.csv" can be used too, or made.'


class DraftFiles(Files):
    """While it is in use, the mapping is loaded from the draft."""

    def __init__(self, subject: Workspace, draft: Draft) -> None:
        self._subject, self._file, self._draft = subject, subject.file, draft
        self._layers, self._python, self.tables = _saved_files(subject)
        offered = self._offered() - self.tables
        self.new_tables = {place for place in offered if not place.exists()}  # saving makes them
        self.tables |= offered

    def has(self, path: Path) -> bool:
        place = _resolved(path)
        if place == _resolved(self._file) or place in self.new_tables:
            return True
        known = (self._layers, self._python, self.tables)
        if not place.is_relative_to(PRESETS) and not any(place in each for each in known):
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
        place = _resolved(self._file.parent / row.table)
        is_code = place in self._python or place in self._layers or place.suffix.lower() == ".py"
        if is_code or place not in self.tables or place.is_relative_to(PRESETS):
            raise ConfigError(f'"{row.table}" is not a table file of this mapping.')
        return place

    def refuse_new_tables(self, layers: list[Layer]) -> None:
        """Even one that no rule uses yet: once saved, it would count as the mapping's own."""
        declared = [name for layer in layers for name in layer.tables]
        for name in table_files(layers[-1], self._file.parent, declared):
            if _resolved(name.folder / name.text) not in self.tables:
                hint = suggest(name.text, declared) or " Declare it under [tables]."
                cure = f" {_TABLE_CURE}" if "." in name.text or "/" in name.text else hint
                raise name.origin.error(f'no table "{name.text}".{cure}')
        self._refuse_files_as_defaults(layers[-1])

    def _refuse_files_as_defaults(self, layer: Layer) -> None:
        """This source may overrule a default, which another then takes as its table's name."""
        for name, values in layer.params.items():
            files = {
                _resolved(self._file.parent / value) for value in flatten(values)
            } - self.tables
            if any(map(os.path.isfile, files)) and values != self._saved_default(name):
                raise ConfigError(f'the parameter "{name}" names a file. {_TABLE_CURE}')

    def _saved_default(self, name: str) -> object:
        with suppress(ConfigError):
            return _parsed(saved_text(self._subject).text, self._file).params.get(name)
        return None

    def _offered(self) -> set[Path]:
        """The files in the table folder that the draft names."""
        try:
            layer = _parsed(self._draft.text, self._file)
        except ConfigError:
            return set()
        names = table_files(layer, self._file.parent, layer.tables)
        places = (_resolved(name.folder / name.text) for name in names)
        return {place for place in places if is_offered(place, self._file)}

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


@lru_cache(16)
def _parsed(text: str, file: Path) -> Layer:
    return parse_layer(text, short_name(file), file.parent)


def _resolved(path: Path) -> Path:
    try:
        return path.resolve()
    except ValueError:  # a NUL, which no file's name holds
        return Path()


class _FileRecorder(Files):
    """Reads the saved layers, and notes where they lie."""

    def __init__(self, subject: Workspace) -> None:
        self._subject = subject
        self.paths: set[Path] = set()
        self.layers: list[tuple[Layer, Path]] = []

    def has(self, path: Path) -> bool:
        self.paths.add(_resolved(path))
        return _resolved(path) == _resolved(self._subject.file) or path.is_file()

    def read(self, path: Path) -> str:
        is_own = _resolved(path) == _resolved(self._subject.file)
        text = saved_text(self._subject).text if is_own else DISK.read(path)
        self.layers.append((_parsed(text, path), path.parent))
        return text


def _saved_files(subject: Workspace) -> tuple[set[Path], set[Path], set[Path]]:
    """The layers, the Python files and the table files. A broken layer names none."""
    recorder, declared = _FileRecorder(subject), list[str]()
    with recorder.in_use(), suppress(ConfigError):
        layers = read_layers(subject.spec.layers, Path(subject.spec.folder))
        declared = [name for layer in layers for name in layer.tables]
    python, tables = set(), set()
    for layer, folder in recorder.layers:
        python |= {_resolved(folder / name.text) for name in layer.python}
        names = table_files(layer, folder, [*declared, *layer.tables])
        tables |= {_resolved(folder / name.text) for name in names}
        tables |= {_resolved(folder / name) for name in named_in(subject.spec.params)}
    return recorder.paths, python, tables


@contextmanager
def draft_layers(subject: Workspace, draft: Draft) -> Iterator[list[Layer]]:
    """The layers, of which the last is the draft. Mappings that are loaded meanwhile see it."""
    files = DraftFiles(subject, draft)
    with files.in_use():
        layers = load_layers(subject.spec)
        files.refuse_new_tables(layers)
        yield layers


def has_rules(layers: list[Layer]) -> bool:
    return any(layer.fields or layer.base for layer in layers)


def compile_layers(subject: Workspace, layers: list[Layer], for_few: bool = False) -> NativeMapping:
    """Call this within `draft_layers`. The examples are not run."""
    rules = merge(layers)
    check_params(subject.spec.params, rules.params)
    return compile_rules(rules, subject.spec.params, for_few=for_few)


def draft_mapping(subject: Workspace, draft: Draft) -> NativeMapping | None:
    """None if it has no rules yet."""
    with draft_layers(subject, draft) as layers:
        return compile_layers(subject, layers) if has_rules(layers) else None


def saved_mapping(subject: Workspace) -> NativeMapping | None:
    """None if it gives no documents to compare with."""
    try:
        return draft_mapping(subject, Draft(saved_text(subject).text))
    except ConfigError:
        return None


class ChangedOnDisk(RegestaError):
    """Saving would overwrite what someone else has written."""


def save(subject: Workspace, draft: Draft, version: str) -> SavedFile:
    """Unless a run would refuse it. `version` is that of the file which the draft began as."""
    _require_version(version, subject.file)
    with draft_layers(subject, draft):
        load_mapping(subject.spec)
    files = DraftFiles(subject, draft)
    rows = defaultdict[Path, list[TableRow]](list, {path: [] for path in files.new_tables})
    for row in draft.rows:
        rows[files.table_file(row)].append(row)
    tables = {path: _extended_table(path, each) for path, each in rows.items()}
    _require_version(version, subject.file)
    for path, text in tables.items():
        _write(path, text)
    _write(subject.file, draft.text)
    return saved_text(subject)


def _require_version(version: str, file: Path) -> None:
    if version_of(file) != version:
        raise ChangedOnDisk(
            f"{short_name(file)} has changed on disk since you opened it, so nothing was saved."
        )


def _extended_table(path: Path, rows: list[TableRow]) -> str:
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
