"""Expands paths, folders and patterns to input files, leaving out backups and hidden files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from regesta.errors import ConfigError, InputError, suggest

_WILDCARD = re.compile(r"[*?\[]")
_IGNORED = re.compile(
    r"\..*[^.].*|~\$.*|#.*#|.*~|__MACOSX|Thumbs\.db|desktop\.ini|.*\.rejects\.jsonl", re.I | re.S
)
_UNFINISHED = re.compile(
    r".+\.(part|partial|filepart|crdownload|opdownload|download|aria2|incomplete|te?mp|swp)",
    re.I | re.S,
)
_BACKUP = re.compile(
    r"(?P<original>.+?)([._-](bak|bck|bkp|backup|old|orig|original|prev|previous|save|sav"
    r"|copy|dpkg-old|rpmsave)([._-]?\d[\d._T-]*)?)(\.(gz|bz2|xz))?",
    re.I | re.S,
)
_MARKED_COPY = re.compile(  # as file managers and people name them; "maps_old.csv" may be none
    r"(?P<stem>.+?)(( -)? (copy|kopie|copie)( \d+| \(\d+\))?| \((copy|kopie|copie)( \d+)?\)"
    r"|[._-](bak|backup)|\.(old|orig))(?P<ending>(\.\w+){1,2})",
    re.I | re.S,
)
_DATA_SUFFIX = re.compile(r".+\.(jsonl?|ndjson|xml|mrc|marc|mrk|csv|tsv|xlsx|zip|gz)", re.I | re.S)
_COMPANION = re.compile(
    r"((read_?me|lies_?mich|leesmij)[^.]*|licen[cs]e|copying|changelog|checksums?|(md5|sha\d+)sums?"
    r"|bagit|bag-info|(tag)?manifest-\w+)([._-]\w\w)?(\.(txt|text|html?))?"
    r"|.*\.(md|rst|pdf|docx?|odt|rtf|log|md5|sha\d*|(md5|sha\d+)sum|sig"
    r"|jpe?g|jp2|png|gif|tiff?|webp|svg|bmp|mp[34]|wav|xsd|xslt?|dtd|rn[cg]|sch|css)",
    re.I | re.S,
)


def is_ignored(name: str) -> bool:
    """Whether a "/"-separated path is hidden, a lock, an editor's backup or a rejects file."""
    return any(_IGNORED.fullmatch(part) for part in name.split("/"))


def is_copy(path: Path) -> bool:
    """Whether a file is an unfinished download, or a backup copy such as `export.jsonl.bak`."""
    marked = _MARKED_COPY.fullmatch(path.name)
    if marked and path.with_name(marked["stem"] + marked["ending"]).is_file():
        return True
    if not (backup := _BACKUP.fullmatch(path.name)):
        return bool(_UNFINISHED.fullmatch(path.name)) and not path.is_dir()
    original = backup["original"]
    if is_backup_name(path.name):
        return True
    if path.name[len(original)] != ".":  # "maps_old" may be about old maps
        return False
    beside = [path.with_name(original), *path.parent.glob(f"{glob.escape(original)}.*")]
    return any(each.is_file() and not _BACKUP.fullmatch(each.name) for each in beside)


def is_backup_name(name: str) -> bool:
    """Whether the name alone shows a backup copy, as it must for an archive's member."""
    backup = _BACKUP.fullmatch(name)
    return bool(backup and _DATA_SUFFIX.fullmatch(backup["original"]))


def is_companion(name: str) -> bool:
    """Whether the name is of a file that accompanies records, such as a README or an image."""
    return bool(_COMPANION.fullmatch(name.rpartition("/")[2]))


def find_files(
    paths: Iterable[str], folder: Path = Path(), *, missing_ok: bool = False
) -> list[Path]:
    """Return the files that `paths` name, each once. Relative paths start from `folder`."""
    files: dict[str, Path] = {}
    for path in paths:
        found = list(_expand(path, folder))
        if not found and not missing_ok:
            raise ConfigError(_not_found_message(path, folder))
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def folder_of(path: str, folder: Path) -> Path:
    """Return the folder that `path` names, that holds its file, or in which its pattern starts."""
    written = Path(os.path.expanduser(path))  # noqa: PTH111
    if os.path.exists(folder / written):  # noqa: PTH110
        return folder / (written if (folder / written).is_dir() else written.parent)
    fixed = Path(*takewhile(lambda part: not _WILDCARD.search(part), written.parts))
    is_lost_file = fixed == written and bool(written.suffix)
    return folder / (fixed.parent if is_lost_file else fixed)


def _expand(path: str, folder: Path) -> Iterator[Path]:
    path = os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser fails on "~$book.xlsx")
    if os.path.exists(folder / path):  # noqa: PTH110 (Path.exists fails on an overlong name)
        yield from _walk(folder / path, set())
        return
    matches = glob.glob(path, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    named_parts = Path(path).parts
    wants_copies = any(each.fullmatch(path) for each in (_UNFINISHED, _BACKUP, _MARKED_COPY))
    for match in sorted(map(Path, matches)):
        if not wants_copies and is_copy(folder / match):
            continue
        if not any(is_ignored(part) for part in match.parts if part not in named_parts):
            yield from _walk(folder / match, set())


def _walk(path: Path, visited: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in visited:  # links may lead in a circle
        visited.add(path.resolve())
        try:
            entries = sorted(path.iterdir())
        except OSError as error:
            raise InputError(f"{path}: cannot list the folder: {error.strerror}.") from None
        for entry in entries:
            if not is_ignored(entry.name) and not is_copy(entry):
                yield from _walk(entry, visited)


def _not_found_message(path: str, folder: Path) -> str:
    full = folder / path
    if os.path.isdir(full):  # noqa: PTH112
        return f'the folder "{full}" holds no files. Name the folder that has the records.'
    if _WILDCARD.search(path):
        return f'no file matches "{full}". Check the pattern; "**" reaches into subfolders.'
    neighbours = glob.glob("*", root_dir=full.parent)  # noqa: PTH207
    hint = suggest(full.name, neighbours)
    return f'no file "{full}".{hint if "Did you mean" in hint else " Check the path."}'
