"""Copies: the files from which images are served, each named by the digest of its original."""

import re
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regesta.errors import OutputError
from regesta.permissions import PRIVATE_FOLDER

TILE = 512

_RESERVE = 256 * 2**20  # bytes of the disk that are left to the store and the index
_COPY_NAME = re.compile(r"[0-9a-f]{64}(\.\w+\.draft|\.tif)")


class Copies:
    """The copies in a local folder.

    The subclass `BucketCopies` keeps them elsewhere, so always read them through `opened` and write
    them through `receiving`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.place = str(folder)  # for messages

    def path_of(self, digest: str) -> Path:
        return self.folder / name_of(digest)

    def has(self, digest: str | None) -> bool:
        return digest is not None and self.path_of(digest).is_file()

    @contextmanager
    def opened(self, digests: Iterable[str]) -> Iterator[dict[str, Path]]:
        """Provide the copies as local files, by digest. A lost copy has no file at its path."""
        yield {digest: self.path_of(digest) for digest in digests}

    @contextmanager
    def staging_folder(self) -> Iterator["Copies"]:
        """Provide a local folder to write to. Afterwards, its files are among the copies."""
        self.folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        yield self

    def require_room(self) -> None:
        if shutil.disk_usage(self.folder).free < _RESERVE:
            raise OutputError(f"the disk of {self.folder} is nearly full.")

    def keep_only(self, digests: Container[str | None]) -> None:
        """Delete all other copies, and the unfinished ones of a killed run, but no other file."""
        for path in self.folder.glob("??/*"):
            if _COPY_NAME.fullmatch(path.name) and path.name.removesuffix(".tif") not in digests:
                path.unlink()


def name_of(digest: str) -> str:
    return f"{digest[:2]}/{digest}.tif"
