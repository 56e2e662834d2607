"""Reading Java's .properties files."""

from pathlib import Path

import javaproperties

from regesta.errors import ConfigError
from regesta.formats.text import to_text, utf8_or


def read_properties(path: Path) -> dict[str, str]:
    """Read a .properties file, without the spaces at the end of values, which no editor shows.

    Java writes these files in Latin-1, and editors save them in UTF-8, so both are accepted.
    """
    try:
        data = path.read_bytes()
        encoding = None if data.isascii() else utf8_or("iso8859-1", data)
        properties = javaproperties.loads(to_text(data, encoding))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None
    except javaproperties.InvalidUEscapeError as error:
        raise ConfigError(f"{path}: {error}. Write a backslash twice, or use /.") from None
    return {key: value.strip() for key, value in properties.items()}
