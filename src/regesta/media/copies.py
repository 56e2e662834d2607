"""The folder of copies that are served: one for each content, named by the original's digest."""

import re
import shutil
from collections.abc import Container
from pathlib import Path

from regesta.errors import OutputError

TILE = 512

_RESERVE = 256 * 2**20  # bytes of the disk that are left to the store and the index
_OURS = re.compile(r"[0-9a-f]{64}(\.\w+\.draft|\.tif)")


class Copies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path_of(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest}.tif"

    def has(self, digest: str | None) -> bool:
        return digest is not None and self.path_of(digest).is_file()

    def require_room(self) -> None:
        if shutil.disk_usage(self.folder).free < _RESERVE:
            raise OutputError(f"the disk of {self.folder} is nearly full.")

    def keep_only(self, digests: Container[str | None]) -> None:
        """Drafts go too, which a killed run has left. No other file is touched."""
        for path in self.folder.glob("??/*"):
            if _OURS.fullmatch(path.name) and path.name.removesuffix(".tif") not in digests:
                path.unlink()
