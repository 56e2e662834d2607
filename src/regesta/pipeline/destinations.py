"""A file that a conversion writes must be none that it reads, or writes for another purpose."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from regesta.errors import ConfigError
from regesta.formats.paths import find_files
from regesta.mapping.loader import is_file_of
from regesta.mapping.protocol import MappingSpec
from regesta.sinks.atomic_file import refuse_database


def check_destinations(
    inputs: Iterable[str],
    by_purpose: Mapping[str, str | PathLike[str] | None],
    mapping: MappingSpec | None = None,
) -> None:
    taken: dict[Path, str] = {}
    names = {purpose: Path(name) for purpose, name in by_purpose.items() if name}
    if any(name.is_file() for name in names.values()):
        found = find_files((path for path in inputs if path != "-"), missing_ok=True)
        taken = dict.fromkeys((file.resolve() for file in found), "input")
    for purpose, name in names.items():
        is_stream = name == Path("-") or (name.exists() and not name.is_file())
        other = purpose if is_stream else taken.setdefault(name.resolve(), purpose)
        if other == purpose and not is_stream and mapping and is_file_of(mapping, name):
            other = "input"
        if other != purpose:
            raise ConfigError(
                f"{name} is both {other} and {purpose}. Write to a file outside the input."
            )
        if name.is_file():
            refuse_database(name)
        if name.name == "regesta.toml":
            raise ConfigError(f"{name} is a project file. Name another file as the {purpose}.")
