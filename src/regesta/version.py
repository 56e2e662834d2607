"""The version number, and a digest of the source code."""

from functools import cache
from pathlib import Path

VERSION = "0.1.0"

_SOURCES = (".py", ".pyx", ".pxi")


@cache
def code_digest(*packages: str) -> str:
    """Hash the source files of some packages.

    It tells two commits of one release apart, which may read or map a record differently.
    """
    from xxhash import xxh3_64

    digest = xxh3_64()
    for package in packages:
        for path in sorted((Path(__file__).parent / package).rglob("*.p*")):
            if path.suffix in _SOURCES:
                digest.update(path.read_bytes())
    return digest.hexdigest()
