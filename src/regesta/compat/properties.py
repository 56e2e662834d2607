"""Java's .properties files."""

from pathlib import Path

import javaproperties

from regesta.errors import ConfigError
from regesta.mapping.native.layers import read_text


def read_properties(path: Path) -> dict[str, str]:
    """Spaces at the end of a value, which nobody sees in an editor, do not count."""
    try:
        return {key: value.strip() for key, value in javaproperties.loads(read_text(path)).items()}
    except javaproperties.InvalidUEscapeError as error:
        raise ConfigError(f"{path}: {error}. Write a backslash twice, or use /.") from None
