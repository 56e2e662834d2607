"""Rejects as JSON lines, each with its place, its cause and its exact bytes."""

import os
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from regesta.errors import OutputError
from regesta.model.document import to_json
from regesta.model.record import Reject
from regesta.permissions import open_privately

SUFFIX = ".rejects.jsonl"


def describe(reject: Reject) -> dict[str, Any]:
    place = reject.place
    line = {
        "cause": reject.cause,
        "detail": reject.detail,
        "file": place.origin,
        "record": place.number,
        "line": place.line,
        "offset": place.offset,
        "key": reject.key,
    }
    try:
        line["data"] = reject.data.decode()
    except UnicodeDecodeError:
        line["data_base64"] = b64encode(reject.data).decode()
    return {name: value for name, value in line.items() if value not in (None, "")}


def default_path(output: Path | None) -> Path:
    """Beside the output file; without one, under a name that no other run will take."""
    if output and (output.is_file() or not output.exists()) and output.parent != Path("/dev"):
        return output.with_name(output.name + SUFFIX)
    return Path(f"regesta-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}{SUFFIX}")


class RejectFile:
    """The file exists only if there is a reject."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO | None = None

    def write(self, reject: Reject) -> None:
        try:
            self._file = self._file or open(self.path, "wb", opener=open_privately)  # noqa: SIM115
            self._file.write(to_json(describe(reject)) + b"\n")
            self._file.flush()
        except OSError as error:
            raise OutputError(
                f"cannot keep a rejected record in {self.path}: {error.strerror}. "
                "Name another file with --rejects."
            ) from None

    def remove_stale(self) -> None:
        """An earlier run's rejects must not pass for this one's."""
        if self._file is None and self.path.is_file():
            self.path.unlink()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # `write` has told of it
                self._file.close()
