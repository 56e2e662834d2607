"""The files under one prefix in S3-compatible storage."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from regesta.errors import ConfigError, OutputError, RegestaError, UnreachableError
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


class Bucket:
    """Threads may share it. It connects when it is first used."""

    def __init__(self, url: str, settings: BucketSettings) -> None:
        self.place = url.rstrip("/")
        self._name, _, self._prefix = f"{self.place.partition('://')[2]}/".partition("/")
        self._settings = settings
        self._lock = Lock()
        self._made: Any = None

    def names(self) -> Iterator[str]:
        with self._explaining(OutputError) as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix):
                yield from (it["Key"].removeprefix(self._prefix) for it in page.get("Contents", ()))

    def fetch(self, name: str, path: Path) -> bool:
        """Whether there is such a file."""
        with self._explaining(UnreachableError) as client:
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
        with self._explaining(OutputError) as client, path.open("rb") as file:
            client.put_object(Bucket=self._name, Key=self._prefix + name, Body=file)

    def remove(self, name: str) -> None:
        with self._explaining(OutputError) as client:
            client.delete_object(Bucket=self._name, Key=self._prefix + name)

    @contextmanager
    def _explaining(self, kind: type[RegestaError]) -> Iterator[Any]:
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
            self._made = self._made or _new_client(self._settings)
            return self._made


def _new_client(settings: BucketSettings) -> Any:
    """The keys are always given: left to itself, boto3 would ask a cloud's metadata service."""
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
