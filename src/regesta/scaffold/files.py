"""Finding sources in files.

Files are grouped by the input that named them, their format and their columns. Each group becomes a
source, with patterns that will match later deliveries too.
"""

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
from regesta.formats.inputs import read_file
from regesta.formats.paths import find_files, is_companion
from regesta.inspect.humanize import format_name
from regesta.inspect.names import slugify
from regesta.inspect.source_fields import DUBLIN_CORE, is_deletion, kind_of
from regesta.model.record import Piece, Record, Reject
from regesta.project import PROJECT_FILE
from regesta.scaffold.source import FoundSource

MAPPINGS_FOLDER = "mappings"
_SUFFIXES = re.compile(r"(\.[A-Za-z]\w{0,5})+$")
_SAMPLE_SIZE = 50  # the records of a file from which its shape is taken
_MIN_SHARED_COLUMNS = 0.7  # the share that two files of one source have in common
# More files of one format, named one by one in one folder, came from a shell pattern.
_MAX_SINGLE_FILES = 8


@dataclass
class _FileGroup:
    """Files whose records are alike, and may form one source."""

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
        return is_same and shared >= _MIN_SHARED_COLUMNS * min(len(self.shape), len(other.shape))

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
    """Return the sources in these inputs, and the cause for each file that was left out."""
    files_by_input = {given: find_files([given]) for given in inputs}
    groups: list[_FileGroup] = []
    left_out: list[str] = []
    seen: set[str] = set()
    for given, files in files_by_input.items():
        examined = []
        for file in files:
            is_named = file == Path(given).expanduser()
            if os.path.realpath(file) in seen or (is_companion(file.name) and not is_named):
                continue
            seen.add(os.path.realpath(file))
            try:
                examined.append(_examine_or_guess(given, file, reading, on_read))
            except InputError as error:
                if is_named:
                    raise
                left_out.append(str(error))
        groups += _join_similar(examined, left_out)
    if not groups:
        reason = left_out[0] if left_out else "Name the files that have the records."
        raise InputError(f"no records in {', '.join(inputs)}. {reason}")
    groups = _join_series(groups)
    times_given = Counter(given for group in groups for given in group.given)
    return [
        _as_source(each, times_given[each.given[0]] > 1, folder, reading) for each in groups
    ], left_out


def _examine_or_guess(
    given: str, file: Path, reading: ReadOptions, on_read: Callable[[int], None] | None
) -> _FileGroup:
    """Examine a file. If its record element is unknown, try again with the likeliest one."""
    try:
        return _examine(given, file, reading, on_read)
    except UnknownRecordElementError as error:
        return _examine(
            given, file, msgspec.structs.replace(reading, record=error.suggestion), None
        )


def _examine(
    given: str, file: Path, reading: ReadOptions, on_read: Callable[[int], None] | None
) -> _FileGroup:
    """Read one file, and return a group with its formats and its shape."""
    formats, live, shape = Counter[str](), Counter[str](), set[str]()
    fault = None
    for piece in read_file(file, reading, on_read=on_read):
        if isinstance(piece, Reject):
            fault = fault or f"{piece.place}: {piece.cause}. {piece.detail}"
        elif isinstance(piece, Record):
            name = piece.context.format
            formats[name] += 1
            if live[name] < _SAMPLE_SIZE and (names := _shape(piece)) is not None:
                live[name] += 1
                shape |= names
    if not formats:
        raise InputError(fault or f"{file}: has no records.")
    kinds = Counter[str]()
    for name in +live:
        kinds["dc" if name in DUBLIN_CORE else kind_of(name)] += formats[name]
    return _FileGroup([given], [file], kinds, shape if kinds else set(formats), reading)


def _shape(record: Record) -> set[str] | None:
    """Return a record's columns, keys or root element, or None for a deletion or a bad record."""
    if FORMATS[record.context.format].preset:
        return set()
    with suppress(BadRecord):
        if not is_deletion(parsed := parse(record)):
            names = parsed.body if isinstance(parsed.body, dict) else [parsed.body.tag]
            return {name.casefold() for name in (*names, *record.context.columns)}
    return None


def _join_similar(parts: list[_FileGroup], left_out: list[str]) -> list[_FileGroup]:
    """Join the groups that are alike. One without live records that fits none is left out."""
    groups: list[_FileGroup] = []
    for part in sorted(parts, key=lambda part: not part.formats):
        if group := next((group for group in groups if group.is_like(part)), None):
            group.add(part)
        elif part.formats:
            groups.append(part)
        else:
            left_out.append(f"{part.files[0]}: has only deletions, or records that cannot be read.")
    return groups


def _join_series(groups: list[_FileGroup]) -> list[_FileGroup]:
    """Join files that were named one by one into one source, if they are numbered or many."""
    named = [each for each in groups if each.files == [Path(each.given[0]).expanduser()]]
    neighbours = Counter((each.files[0].parent, each.format) for each in named)
    series: dict[object, list[_FileGroup]] = defaultdict(list)
    for group in groups:
        file = group.files[0]
        if group.files != [Path(group.given[0]).expanduser()]:
            series[id(group)].append(group)
        elif neighbours[file.parent, group.format] > _MAX_SINGLE_FILES:
            series[file.parent].append(group)
        else:
            series[file.parent, re.sub(r"\d+", "0", file.name)].append(group)
    return [group for parts in series.values() for group in _join_similar(parts, [])]


def _as_source(
    group: _FileGroup, shares_input: bool, folder: Path, reading: ReadOptions
) -> FoundSource:
    def read() -> Iterator[Piece]:
        return (piece for file in group.files for piece in read_file(file, group.reading))

    patterns = _file_patterns(group.given, group.files, folder)
    written = [each.replace("${", "$${") for each in patterns]  # or it would name a variable
    settings = {"files": written[0] if len(written) == 1 else written}
    settings |= msgspec.to_builtins(group.reading)
    found = FoundSource(
        _source_name(group, shares_input), {**settings}, group.format, group.formats.total(), read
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


def _source_name(group: _FileGroup, shares_input: bool) -> str:
    stems = [slugify(_SUFFIXES.sub("", file.name)) for file in group.files]
    if not shares_input and Path(group.given[0]).is_dir():
        return slugify(Path(group.given[0]).resolve().name) or group.format
    if len(stems) == 1 or len(set(stems := [re.sub(r"_?\d+", "", it) for it in stems])) == 1:
        return stems[0].strip("_") or group.format
    common = Path(os.path.commonpath([file.absolute() for file in group.files]))
    return slugify(f"{common.name} {group.format if shares_input else ''}") or group.format


# The patterns by which the project file names a source's files


def _file_patterns(given: Sequence[str], files: Sequence[Path], folder: Path) -> list[str]:
    """Return the shortest patterns that match these files, no others, and none that init writes."""
    home = Path(os.path.realpath(folder))
    is_absolute = Path(given[0]).expanduser().is_absolute()

    def project_path(path: str | Path) -> str:
        """Return a path relative to the project, unless it was given in full and lies outside."""
        full = Path(path).expanduser().absolute()
        if is_absolute and not full.is_relative_to(home):
            return full.as_posix()
        return Path(os.path.relpath(full, home)).as_posix()

    wanted = set(map(os.path.realpath, files))
    names = [project_path(file) for file in files]
    for patterns in _candidate_patterns([project_path(each) for each in given], names):
        if not any(_matches_project_files(pattern, home) for pattern in patterns):
            matched = find_files(patterns, home, missing_ok=True)
            if {os.path.realpath(it) for it in matched if not is_companion(it.name)} == wanted:
                return patterns
    return names


def _candidate_patterns(given: list[str], names: list[str]) -> Iterator[list[str]]:
    """Yield lists of patterns that may match the files, the simplest first."""
    if len(given) == 1:
        yield given
    if len(names) > 1:
        paths = [Path(glob.escape(name)) for name in names]
        top = Path(os.path.commonpath([path.parent for path in paths]))
        endings = sorted({found[0] if (found := _SUFFIXES.search(p.name)) else "" for p in paths})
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


def _matches_project_files(pattern: str, home: Path) -> bool:
    """Return whether a pattern would match the project file or a mapping."""
    path = Path(os.path.normpath(home / pattern))
    own = [home / PROJECT_FILE, home / MAPPINGS_FOLDER / "any.toml"]
    reached = {each for file in own for each in (file, *file.parents)}
    is_deep = "**" in path.parts
    return any(
        fnmatch(str(each), str(path).replace("**/", "*"))
        and (is_deep or len(each.parts) == len(path.parts))
        for each in reached
    )
