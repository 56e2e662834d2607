"""Find the local file that an image link names, and never one outside the allowed folders."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from regesta.images.facts import BadImage

NOT_FOUND = "there is no such file beside the records or in [images] folders"
OUTSIDE = "it leads outside the source's folders, to one that is not in [images] folders"
NO_LINK = "it is neither a file's name nor a web address"

_FILE_URL = re.compile(r"file://(?:localhost)?(?=/)", re.I)
_OTHER = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:(?://|.*[(,])|.*[\x00-\x1f]|.{2000}", re.I | re.S)


class ImageFolders:
    """The folders that may hold one source's images: its `own`, and the `configured` ones.

    It caches folder listings, so make a new one for each run.
    """

    def __init__(self, home: Path, own: Sequence[Path], configured: Sequence[str]) -> None:
        self._home = home if own else None  # where origins start, if they are files
        self._configured = [home / Path(each).expanduser() for each in configured]
        self._allowed = [Path(os.path.realpath(each)) for each in (*own, *self._configured)]
        self._starts = lru_cache(maxsize=64)(self._find_starts)
        self._listing = lru_cache(maxsize=64)(_names_in)

    def find(self, link: str, origin: str) -> Path:
        """Return the file's real path. Look beside `origin`, then in the configured folders."""
        if _OTHER.match(link):
            raise BadImage(NO_LINK)
        found_outside = False
        for candidate in self._candidates(link, origin):
            path = Path(os.path.realpath(candidate))
            is_allowed = any(map(path.is_relative_to, self._allowed))
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file fails on an overlong name)
                if is_allowed:
                    return path
                found_outside = True
        raise BadImage(OUTSIDE if found_outside else NOT_FOUND)

    def _candidates(self, link: str, origin: str) -> Iterator[Path]:
        """Yield the paths that a link may mean. From Windows come backslashes and any case."""
        written = _FILE_URL.sub("", link, count=1).replace("\\", "/")
        spellings = dict.fromkeys((written, unquote(written).replace("\0", "")))
        starts = self._starts(origin)
        paths = [start / each for start in starts or [Path("/")] for each in spellings]
        yield from paths
        for path in paths:
            if name := self._listing(path.parent).get(_folded(path.name)):
                yield path.parent / name

    def _find_starts(self, origin: str) -> list[Path]:
        if self._home is None:
            return self._configured
        ends = [mark.start() for mark in re.finditer("!|$", origin)]  # "archive!member"
        files = [self._home / origin[:end] for end in ends]
        return [next(filter(os.path.isfile, files), files[-1]).parent, *self._configured]


def _names_in(folder: Path) -> dict[str, str]:
    try:
        return {_folded(path.name): path.name for path in sorted(folder.iterdir())}
    except OSError:
        return {}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
