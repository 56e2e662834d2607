"""A draft may use only the files that the saved mapping uses, and those in its table folder.

Since what is saved has passed this check, no text from a browser ever leads to another file.
"""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from regesta.editor.draft import Draft, Row, saved_text
from regesta.editor.subject import Subject
from regesta.editor.table_files import TABLE_FOLDER, is_offered, named_in, table_files, with_rows
from regesta.errors import ConfigError, suggest
from regesta.mapping.native.files import DISK, Files
from regesta.mapping.native.layer_file import parse_layer
from regesta.mapping.native.layers import PRESETS, preset_names, read_layers, short_name
from regesta.mapping.native.rules import Layer
from regesta.mapping.values import spread

_CURE = "The workbench opens only files that the saved mapping names: name a new one in an editor."
_TABLE_CURE = f'{_CURE} Any "{TABLE_FOLDER}/NAME.csv" can be used too, or made.'


class DraftFiles(Files):
    """While it is in use, the mapping is loaded from the draft."""

    def __init__(self, subject: Subject, draft: Draft) -> None:
        self._subject, self._file, self._draft = subject, subject.file, draft
        self._layers, self._python, self.tables = _saved_files(subject)
        offered = self._offered() - self.tables
        self.new_tables = {place for place in offered if not place.exists()}  # saving makes them
        self.tables |= offered

    def has(self, path: Path) -> bool:
        place = _place(path)
        if place == _place(self._file) or place in self.new_tables:
            return True
        known = (self._layers, self._python, self.tables)
        if not place.is_relative_to(PRESETS) and not any(place in each for each in known):
            raise ValueError(f'no table or file "{path.name}". {_CURE}')
        return path.is_file()

    def read(self, path: Path) -> str:
        if _place(path) == _place(self._file):
            self._check_own_layer()
            return self._draft.text
        rows = [row for row in self._draft.rows if self.table_file(row) == _place(path)]
        text = "" if _place(path) in self.new_tables else DISK.read(path)
        return with_rows(text, rows, path) if rows else text

    def table_file(self, row: Row) -> Path:
        place = _place(self._file.parent / row.table)
        is_code = place in self._python or place in self._layers or place.suffix.lower() == ".py"
        if is_code or place not in self.tables or place.is_relative_to(PRESETS):
            raise ConfigError(f'"{row.table}" is not a table file of this mapping.')
        return place

    def refuse_new_tables(self, layers: list[Layer]) -> None:
        """Even one that no rule uses yet: once saved, it would count as the mapping's own."""
        declared = [name for layer in layers for name in layer.tables]
        for name in table_files(layers[-1], self._file.parent, declared):
            if _place(name.folder / name.text) not in self.tables:
                hint = suggest(name.text, declared) or " Declare it under [tables]."
                cure = f" {_TABLE_CURE}" if "." in name.text or "/" in name.text else hint
                raise name.origin.error(f'no table "{name.text}".{cure}')
        self._refuse_files_as_defaults(layers[-1])

    def _refuse_files_as_defaults(self, layer: Layer) -> None:
        """This source may overrule a default, which another then takes as its table's name."""
        for name, values in layer.params.items():
            files = {_place(self._file.parent / value) for value in spread(values)} - self.tables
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
        places = (_place(name.folder / name.text) for name in names)
        return {place for place in places if is_offered(place, self._file)}

    def _check_own_layer(self) -> None:
        layer = _parsed(self._draft.text, self._file)
        for name in layer.python:
            if _place(name.folder / name.text) not in self._python:
                raise name.origin.error(f'the workbench does not run "{name.text}". {_CURE}')
        for name in layer.extends:
            is_known = _place(name.folder / name.text) in self._layers
            if not is_known and name.text not in preset_names():
                cure = suggest(name.text, preset_names())
                raise name.origin.error(f'no preset "{name.text}".{cure} {_CURE}')


@lru_cache(16)
def _parsed(text: str, file: Path) -> Layer:
    return parse_layer(text, short_name(file), file.parent)


def _place(path: Path) -> Path:
    try:
        return path.resolve()
    except ValueError:  # a NUL, which no file's name holds
        return Path()


class _Recorder(Files):
    """Reads the saved layers, and notes where they lie."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.paths: set[Path] = set()
        self.layers: list[tuple[Layer, Path]] = []

    def has(self, path: Path) -> bool:
        self.paths.add(_place(path))
        return _place(path) == _place(self._subject.file) or path.is_file()

    def read(self, path: Path) -> str:
        is_own = _place(path) == _place(self._subject.file)
        text = saved_text(self._subject).text if is_own else DISK.read(path)
        self.layers.append((_parsed(text, path), path.parent))
        return text


def _saved_files(subject: Subject) -> tuple[set[Path], set[Path], set[Path]]:
    """The layers, the Python files and the table files. A broken layer names none."""
    recorder, declared = _Recorder(subject), list[str]()
    with recorder.in_use(), suppress(ConfigError):
        layers = read_layers(subject.spec.layers, Path(subject.spec.folder))
        declared = [name for layer in layers for name in layer.tables]
    python, tables = set(), set()
    for layer, folder in recorder.layers:
        python |= {_place(folder / name.text) for name in layer.python}
        names = table_files(layer, folder, [*declared, *layer.tables])
        tables |= {_place(folder / name.text) for name in names}
        tables |= {_place(folder / name) for name in named_in(subject.spec.params)}
    return recorder.paths, python, tables
