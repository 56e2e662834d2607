"""Copies in S3-compatible storage, under the names that they would have in a folder."""

import re
from collections.abc import Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from regesta.errors import OutputError
from regesta.images.bucket import Bucket
from regesta.images.cache import FileCache
from regesta.images.copies import Copies, name_of
from regesta.images.settings import BucketSettings

_OURS = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})\.tif")
_FETCHES_AT_ONCE = 8


class BucketCopies(Copies):
    """Its `folder` is the cache. `has` lists the bucket once, so make it anew for each run."""

    def __init__(self, url: str, settings: BucketSettings) -> None:
        super().__init__(user_cache_path("regesta") / "images")
        self._bucket = Bucket(url, settings)
        self._cache = FileCache(self.folder, settings.cache_megabytes)
        self.place = self._bucket.place

    def has(self, digest: str | None) -> bool:
        return digest in self._digests

    @contextmanager
    def opened(self, digests: Iterable[str]) -> Iterator[dict[str, Path]]:
        with self._desk() as desk:
            paths = {digest: desk / f"{digest}.tif" for digest in digests}
            with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
                list(pool.map(self._lend, paths, paths.values()))
            yield paths

    @contextmanager
    def receiving(self) -> Iterator[Copies]:
        known = self._digests  # first, so that no image is prepared for a bucket that is away
        with self._desk() as desk:
            yield Copies(desk)
            for path in desk.glob("??/*.tif"):
                if path.stem not in known:
                    self._bucket.put(name_of(path.stem), path)
                    known.add(path.stem)

    def keep_only(self, digests: Container[str | None]) -> None:
        for digest in [each for each in self._digests if each not in digests]:
            self._bucket.remove(name_of(digest))
            self._digests.discard(digest)

    @cached_property
    def _digests(self) -> set[str]:
        return {found[2] for found in map(_OURS.fullmatch, self._bucket.names()) if found}

    def _lend(self, digest: str, path: Path) -> None:
        self._cache.lend(name_of(digest), path, self._bucket.fetch)

    @contextmanager
    def _desk(self) -> Iterator[Path]:
        try:
            with self._cache.desk() as desk:
                yield desk
        except OSError as error:
            raise OutputError(
                f"images cannot be kept in {self.folder}: {error.strerror}."
                " XDG_CACHE_HOME can name another place."
            ) from None
