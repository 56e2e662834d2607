"""Copies of images in S3-compatible storage, with a cache on each machine's disk."""

import os
import re
import shutil
import time
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from regesta.errors import ConfigError, OutputError, RegestaError, UnreachableError
from regesta.images.copies import Copies, name_of
from regesta.images.settings import BucketSettings

_CLIENT = {
    "connect_timeout": 5,
    "read_timeout": 30,
    "retries": {"mode": "standard", "total_max_attempts": 3},
    "max_pool_connections": 32,
    # Many servers other than Amazon's refuse the checksums that boto3 adds unasked.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}

_SLACK = 0.1  # the share of the limit that a process adds before it trims the cache again
_ABANDONED_SECONDS = 3600  # no image and no batch takes that long
_TEMPORARY = "temporary"

_COPY_KEY = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})\.tif")
_FETCHES_AT_ONCE = 8


class BucketCopies(Copies):
    """The copies in a bucket, under the names that they would have in a folder.

    `folder` is the local cache. `has` lists the bucket only once, so make a new one for each run.
    """

    def __init__(self, url: str, settings: BucketSettings) -> None:
        super().__init__(user_cache_path("regesta") / "images")
        self._bucket = _Bucket(url, settings)
        self._cache = FileCache(self.folder, settings.cache_megabytes)
        self.place = self._bucket.place

    def has(self, digest: str | None) -> bool:
        return digest in self._digests

    @contextmanager
    def opened(self, digests: Iterable[str]) -> Iterator[dict[str, Path]]:
        with self._temporary_folder() as temporary:
            paths = {digest: temporary / f"{digest}.tif" for digest in digests}
            with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
                list(pool.map(self._link_cached, paths, paths.values()))
            yield paths

    @contextmanager
    def staging_folder(self) -> Iterator[Copies]:
        known = self._digests  # first, so that no image is prepared for an unreachable bucket
        with self._temporary_folder() as temporary:
            yield Copies(temporary)
            for path in temporary.glob("??/*.tif"):
                if path.stem not in known:
                    self._bucket.put(name_of(path.stem), path)
                    known.add(path.stem)

    def keep_only(self, digests: Container[str | None]) -> None:
        for digest in [each for each in self._digests if each not in digests]:
            self._bucket.remove(name_of(digest))
            self._digests.discard(digest)

    @cached_property
    def _digests(self) -> set[str]:
        return {found[2] for found in map(_COPY_KEY.fullmatch, self._bucket.names()) if found}

    def _link_cached(self, digest: str, path: Path) -> None:
        self._cache.link(name_of(digest), path, self._bucket.fetch)

    @contextmanager
    def _temporary_folder(self) -> Iterator[Path]:
        try:
            with self._cache.temporary() as temporary:
                yield temporary
        except OSError as error:
            raise OutputError(
                f"images cannot be kept in {self.folder}: {error.strerror}."
                " XDG_CACHE_HOME can name another place."
            ) from None


class _Bucket:
    """The files under one prefix of a bucket. It connects on first use. Threads may share it."""

    def __init__(self, url: str, settings: BucketSettings) -> None:
        self.place = url.rstrip("/")
        self._name, _, self._prefix = f"{self.place.partition('://')[2]}/".partition("/")
        self._settings = settings
        self._lock = Lock()
        self._cached_client: Any = None

    def names(self) -> Iterator[str]:
        with self._connected(OutputError) as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix):
                yield from (it["Key"].removeprefix(self._prefix) for it in page.get("Contents", ()))

    def fetch(self, name: str, path: Path) -> bool:
        """Download a file to `path`, and return whether it exists."""
        with self._connected(UnreachableError) as client:
            try:
                body = client.get_object(Bucket=self._name, Key=self._prefix + name)["Body"]
            except client.exceptions.NoSuchKey:
                return False
            with path.open("wb") as file:
                file.writelines(body.iter_chunks(2**20))
                file.flush()
                os.fsync(file.fileno())
        return True

    def put(self, name: str, path: Path) -> None:
        with self._connected(OutputError) as client, path.open("rb") as file:
            client.put_object(Bucket=self._name, Key=self._prefix + name, Body=file)

    def remove(self, name: str) -> None:
        with self._connected(OutputError) as client:
            client.delete_object(Bucket=self._name, Key=self._prefix + name)

    @contextmanager
    def _connected(self, kind: type[RegestaError]) -> Iterator[Any]:
        """Provide the client, and raise its errors as `kind`, with a message for the operator."""
        try:
            client = self._client()
        except ConfigError as error:
            raise kind(f"{self.place} cannot be used: {error}") from None
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield client
        except ClientError as error:  # its text may repeat the access key
            code = error.response.get("Error", {}).get("Code")
            cure = "Check the bucket, its keys and [images.s3]."
            raise kind(f"{self.place} cannot be used: the server says {code}. {cure}") from None
        except BotoCoreError as error:
            raise kind(f"{self.place} cannot be used: {error}") from None

    def _client(self) -> Any:
        with self._lock:
            self._cached_client = self._cached_client or _new_client(self._settings)
            return self._cached_client


def _new_client(settings: BucketSettings) -> Any:
    """Make an S3 client. Without explicit keys, boto3 would ask a cloud's metadata service."""
    import boto3
    from botocore.config import Config

    key = settings.access_key or os.environ.get("AWS_ACCESS_KEY_ID")
    secret = settings.secret_key or os.environ.get("AWS_SECRET_ACCESS_KEY")
    if not (key and secret):
        raise ConfigError(
            "its keys are missing. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,"
            " or [images.s3] access_key and secret_key."
        )
    token = None if settings.access_key else os.environ.get("AWS_SESSION_TOKEN")
    session = boto3.Session(key, secret, token, settings.region or os.environ.get("AWS_REGION"))
    try:
        return session.client("s3", endpoint_url=settings.endpoint, config=Config(**_CLIENT))
    except ValueError:
        raise ConfigError(
            'its endpoint must be like "https://s3.example", and its region like "eu-west-1".'
        ) from None


class FileCache:
    """A folder of the most recently used files, which the processes of one machine share.

    A user gets a hard link, so a file may be dropped from the cache while it is in use.
    """

    def __init__(self, folder: Path, megabytes: int) -> None:
        self._folder = folder
        self._limit = megabytes * 10**6
        self._lock = Lock()
        self._room = 0.0  # bytes that may be added before the cache is trimmed again

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """Provide an empty folder on the cache's disk, and delete it afterwards."""
        (self._folder / _TEMPORARY).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder / _TEMPORARY) as folder:
            yield Path(folder)

    def link(self, name: str, path: Path, fetch: Callable[[str, Path], bool]) -> None:
        """Put the file at `path`, in a `temporary` folder, if the cache or `fetch` has it."""
        cached = self._folder / name
        if _try_link(cached, path):
            return
        cached.parent.mkdir(exist_ok=True)
        with FileLock(cached.parent / ".lock"):  # a viewer asks for many tiles of one file at once
            if _try_link(cached, path) or not fetch(name, path):
                return
            cached.hardlink_to(path)
        self._count(path.stat().st_size)

    def _count(self, size: int) -> None:
        with self._lock:
            self._room -= size
            if self._room < 0:
                self._trim()
                self._room = self._limit * _SLACK

    def _trim(self) -> None:
        total = 0
        for _, size, path in sorted(_with_stats(self._folder.glob("??/*.tif")), reverse=True):
            if (total := total + size) > self._limit * (1 - _SLACK):
                path.unlink(missing_ok=True)
        for used, _, path in _with_stats(self._folder.glob(f"{_TEMPORARY}/*")):
            if used < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(path, ignore_errors=True)


def _try_link(cached: Path, path: Path) -> bool:
    try:
        path.hardlink_to(cached)
    except FileNotFoundError:
        return False
    os.utime(path)
    return True


def _with_stats(paths: Iterator[Path]) -> Iterator[tuple[float, int, Path]]:
    """Yield each file's time of last use, size and path, unless another process removed it."""
    for path in paths:
        with suppress(FileNotFoundError):
            stat = path.stat()
            yield stat.st_mtime, stat.st_size, path
