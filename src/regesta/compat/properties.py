"""Java's .properties files."""

from collections.abc import Container
from pathlib import Path

import javaproperties

from regesta.errors import ConfigError


def read_properties(path: Path, used: Container[str] | None = None) -> dict[str, str]:
    """Spaces at the end of a value, which nobody sees in an editor, do not count.

    Java passes over bytes that are not UTF-8. So do we, in comments and in values not `used`.
    """
    try:
        properties = javaproperties.loads(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None
    except javaproperties.InvalidUEscapeError as error:
        raise ConfigError(f"{path}: {error}. Write a backslash twice, or use /.") from None
    for key, value in properties.items():
        if "\ufffd" in key or ("\ufffd" in value and (used is None or key in used)):
            raise ConfigError(f"{path}: {key!r} is not in UTF-8. Save the file as UTF-8.")
    return {key: value.strip() for key, value in properties.items()}
