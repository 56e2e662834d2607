"""How the project file names a source's files, so that tomorrow's are found too."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from regesta.formats.paths import find_files as match_files
from regesta.formats.paths import is_companion
from regesta.project.loading import PROJECT_FILE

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
