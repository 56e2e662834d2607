"""Whether a file that is no longer found has been removed, or is only out of reach."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from regesta.formats.paths import find_files, folder_of


def barren(patterns: list[str], folder: Path) -> list[str]:
    """Those that find no file, as when a disk is not mounted or an export has not come."""
    return [each for each in patterns if not find_files([each], folder, missing_ok=True)]


def missing_folders(patterns: list[str], folder: Path, known_files: Iterable[str]) -> list[str]:
    """The patterns whose folder is not there."""
    files = {folder / name for name in known_files}

    def is_there(pattern: str) -> bool:
        named, start = _named(pattern, folder), folder_of(pattern, folder)
        is_file = start == named and (bool(named.suffix) or named in files)
        return os.path.isdir(named.parent if is_file else start)  # noqa: PTH112 (never raises)

    return [each for each in patterns if not is_there(each)]


def doubt_about(path: Path, barren_patterns: list[str], folder: Path) -> str | None:
    """Why the file may still exist. A pattern passes over folders that it cannot list."""
    for pattern in barren_patterns:
        named = _named(pattern, folder)
        if path.is_relative_to(named) or fnmatchcase(str(path), str(named).replace("**/", "*")):
            return f'nothing matches {pattern} any more. If that is meant, take it out of "files"'
    for parent in path.parents:
        try:
            os.scandir(parent).close()
        except (FileNotFoundError, NotADirectoryError):
            if parent.is_symlink():
                return f"{parent} is a link to a folder that is not there"
        except OSError as error:
            return f"{parent} cannot be listed: {error.strerror}"
        else:
            break
    return None


def _named(pattern: str, folder: Path) -> Path:
    return folder / os.path.expanduser(pattern)  # noqa: PTH111 (Path's fails on "~$book.xlsx")
