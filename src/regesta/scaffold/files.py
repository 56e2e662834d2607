"""Sorting files into sources: by the input that named them, their format and their columns."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from regesta.errors import BadRecord, InputError
from regesta.formats.format import FORMATS, ReadOptions, UnknownRecordElementError, parse
from regesta.formats.inputs import find_files, read_file
from regesta.formats.paths import find_files as match_files
from regesta.formats.paths import is_companion
from regesta.inspect.humanize import format_name
from regesta.inspect.names import slugify
from regesta.inspect.source_fields import DUBLIN_CORE, is_deletion, kind_of
from regesta.model.record import Piece, Record, Reject
from regesta.project.loader import PROJECT_FILE
from regesta.scaffold.source import FoundSource

MAPPINGS = "mappings"  # the folder
SUFFIXES = re.compile(r"(\.[A-Za-z]\w{0,5})+$")


def patterns_for(given: Sequence[str], files: Sequence[Path], folder: Path) -> list[str]:
    """The shortest description that matches these files, no others, and none that init writes."""
    home = Path(os.path.realpath(folder))
    is_absolute = Path(given[0]).expanduser().is_absolute()

    def spelt(path: str | Path) -> str:
        """Relative to the project, unless it was given in full and lies outside."""
        full = Path(path).expanduser().absolute()
        if is_absolute and not full.is_relative_to(home):
            return full.as_posix()
        return Path(os.path.relpath(full, home)).as_posix()

    wanted = set(map(os.path.realpath, files))
    names = [spelt(file) for file in files]
    for patterns in _candidates([spelt(each) for each in given], names):
        if not any(_reaches_own_files(pattern, home) for pattern in patterns):
            matched = match_files(patterns, home, missing_ok=True)
            if {os.path.realpath(it) for it in matched if not is_companion(it.name)} == wanted:
                return patterns
    return names


def _candidates(given: list[str], names: list[str]) -> Iterator[list[str]]:
    if len(given) == 1:
        yield given
    if len(names) > 1:
        paths = [Path(glob.escape(name)) for name in names]
        top = Path(os.path.commonpath([path.parent for path in paths]))
        endings = sorted({found[0] if (found := SUFFIXES.search(p.name)) else "" for p in paths})
        if len(given) == 1:
            yield [Path(os.path.commonpath([Path(name).parent for name in names])).as_posix()]
            yield from (
                [(top / f"{stars}{end}").as_posix() for end in endings] for stars in ("*", "**/*")
            )
        series = sorted(
            {p.with_name(re.sub(r"\d([\d._-]*\d)?", "*", p.name)).as_posix() for p in paths}
        )
        if len(series) < len(names) / 2 + 1:
            yield series
        yield [(top / f"*{end}").as_posix() for end in endings]


def _reaches_own_files(pattern: str, home: Path) -> bool:
    path = Path(os.path.normpath(home / pattern))
    own = [home / PROJECT_FILE, home / MAPPINGS / "any.toml"]
    reached = {each for file in own for each in (file, *file.parents)}
    is_deep = "**" in path.parts
    return any(
        fnmatch(str(each), str(path).replace("**/", "*"))
        and (is_deep or len(each.parts) == len(path.parts))
        for each in reached
    )


_GLANCE = 50  # the records of a file that tell its shape
_ALIKE = 0.7  # the share of columns that two files of one source have in common
_MOST_SINGLE_FILES = 8  # more of one kind in one folder came from a pattern that the shell filled


@dataclass
class _FileGroup:
    given: list[str]  # the inputs that named the files
    files: list[Path]
    formats: Counter[str]  # the records of each
    shape: set[str]  # columns, keys or record elements; empty where a preset applies
    reading: ReadOptions

    @property
    def format(self) -> str:
        if len(self.formats) > 1 and all(FORMATS[each].preset for each in self.formats):
            return ""
        return self.formats.most_common(1)[0][0]

    def is_like(self, other: "_FileGroup") -> bool:
        if not other.formats:  # nothing but deletions
            return "xml" in other.shape and FORMATS[self.format or "xml"].family != "data"
        shared = len(self.shape & other.shape)
        is_same = (self.formats.keys(), self.reading) == (other.formats.keys(), other.reading)
        return is_same and shared >= _ALIKE * min(len(self.shape), len(other.shape))

    def add(self, other: "_FileGroup") -> None:
        self.given += [each for each in other.given if each not in self.given[-1:]]
        self.files += other.files
        self.formats += other.formats
        self.shape |= other.shape if other.formats else set()


def find_in_files(
    inputs: Sequence[str],
    folder: Path,
    reading: ReadOptions,
    on_read: Callable[[int], None] | None,
) -> tuple[list[FoundSource], list[str]]:
    """The sources, and why each file that belongs to none was left out."""
    files_by_input = {given: find_files([given]) for given in inputs}
    groups: list[_FileGroup] = []
    left_out: list[str] = []
    seen: set[str] = set()
    for given, files in files_by_input.items():
        glances = []
        for file in files:
            is_named = file == Path(given).expanduser()
            if os.path.realpath(file) in seen or (is_companion(file.name) and not is_named):
                continue
            seen.add(os.path.realpath(file))
            try:
                glances.append(_glance_or_guess(given, file, reading, on_read))
            except InputError as error:
                if is_named:
                    raise
                left_out.append(str(error))
        groups += _joined(glances, left_out)
    if not groups:
        reason = left_out[0] if left_out else "Name the files that have the records."
        raise InputError(f"no records in {', '.join(inputs)}. {reason}")
    groups = _in_series(groups)
    times_given = Counter(given for group in groups for given in group.given)
    return [
        _found(each, times_given[each.given[0]] > 1, folder, reading) for each in groups
    ], left_out


def _glance_or_guess(
    given: str, file: Path, reading: ReadOptions, on_read: Callable[[int], None] | None
) -> _FileGroup:
    try:
        return _glance(given, file, reading, on_read)
    except UnknownRecordElementError as error:
        return _glance(given, file, msgspec.structs.replace(reading, record=error.suggestion), None)


def _glance(
    given: str, file: Path, reading: ReadOptions, on_read: Callable[[int], None] | None
) -> _FileGroup:
    formats, live, shape = Counter[str](), Counter[str](), set[str]()
    fault = None
    for piece in read_file(file, reading, on_read=on_read):
        if isinstance(piece, Reject):
            fault = fault or f"{piece.place}: {piece.cause}. {piece.detail}"
        elif isinstance(piece, Record):
            name = piece.context.format
            formats[name] += 1
            if live[name] < _GLANCE and (names := _shape(piece)) is not None:
                live[name] += 1
                shape |= names
    if not formats:
        raise InputError(fault or f"{file}: has no records.")
    kinds = Counter[str]()
    for name in +live:
        kinds["dc" if name in DUBLIN_CORE else kind_of(name)] += formats[name]
    return _FileGroup([given], [file], kinds, shape if kinds else set(formats), reading)


def _shape(record: Record) -> set[str] | None:
    """None for a deletion or a bad record, which says nothing about its neighbours."""
    if FORMATS[record.context.format].preset:
        return set()
    with suppress(BadRecord):
        if not is_deletion(parsed := parse(record)):
            names = parsed.body if isinstance(parsed.body, dict) else [parsed.body.tag]
            return {name.casefold() for name in (*names, *record.context.columns)}
    return None


def _joined(parts: list[_FileGroup], left_out: list[str]) -> list[_FileGroup]:
    groups: list[_FileGroup] = []
    for part in sorted(parts, key=lambda part: not part.formats):
        if group := next((group for group in groups if group.is_like(part)), None):
            group.add(part)
        elif part.formats:
            groups.append(part)
        else:
            left_out.append(f"{part.files[0]}: has only deletions, or records that cannot be read.")
    return groups


def _in_series(groups: list[_FileGroup]) -> list[_FileGroup]:
    """Files that were named one by one are one source if they are numbered, or many."""
    named = [each for each in groups if each.files == [Path(each.given[0]).expanduser()]]
    neighbours = Counter((each.files[0].parent, each.format) for each in named)
    series: dict[object, list[_FileGroup]] = defaultdict(list)
    for group in groups:
        file = group.files[0]
        if group.files != [Path(group.given[0]).expanduser()]:
            series[id(group)].append(group)
        elif neighbours[file.parent, group.format] > _MOST_SINGLE_FILES:
            series[file.parent].append(group)
        else:
            series[file.parent, re.sub(r"\d+", "0", file.name)].append(group)
    return [group for parts in series.values() for group in _joined(parts, [])]


def _found(
    group: _FileGroup, shares_input: bool, folder: Path, reading: ReadOptions
) -> FoundSource:
    def read() -> Iterator[Piece]:
        return (piece for file in group.files for piece in read_file(file, group.reading))

    patterns = patterns_for(group.given, group.files, folder)
    written = [each.replace("${", "$${") for each in patterns]  # or it would name a variable
    settings = {"files": written[0] if len(written) == 1 else written}
    settings |= msgspec.to_builtins(group.reading)
    found = FoundSource(
        _name(group, shares_input), {**settings}, group.format, group.formats.total(), read
    )
    if shares_input and not any(
        glob.has_magic(each) or (folder / each).is_dir() for each in patterns
    ):
        found.notes.append("New files beside these are read only once `files` names them.")
    if group.reading.record != reading.record:
        found.notes.append("The record element is a guess. To name another, give --record.")
    family = FORMATS[group.format].family if group.format else ""
    for other, count in group.formats.items():
        if group.format not in ("", other) and not family == FORMATS[other].family == "data":
            found.notes.append(
                f"{count:,} {format_name(other)} records lie in the same files, and will be"
                " rejected. Unpack them into a folder of their own."
            )
    return found


def _name(group: _FileGroup, shares_input: bool) -> str:
    stems = [slugify(SUFFIXES.sub("", file.name)) for file in group.files]
    if not shares_input and Path(group.given[0]).is_dir():
        return slugify(Path(group.given[0]).resolve().name) or group.format
    if len(stems) == 1 or len(set(stems := [re.sub(r"_?\d+", "", it) for it in stems])) == 1:
        return stems[0].strip("_") or group.format
    common = Path(os.path.commonpath([file.absolute() for file in group.files]))
    return slugify(f"{common.name} {group.format if shares_input else ''}") or group.format
