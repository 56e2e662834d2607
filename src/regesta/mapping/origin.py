"""Origins: the file and line at which a part of a mapping was written, for errors and traces."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from regesta.errors import ConfigError

Key = tuple[str | int, ...]

TOO_DEEP = "this is nested too deeply. Write it with fewer levels."

TOML_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|\#[^\n]*'''
    r"""|[\[\]{}=,\n]|[^\s\[\]{}=,.#"']+""",
    re.DOTALL,
)


class Origin(Struct, frozen=True):
    """A place in a mapping file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def error(self, message: str) -> "MappingError":
        return MappingError(self, message)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Report a `ValueError` as a mistake at this place."""
        try:
            yield
        except (ValueError, OverflowError) as error:
            raise self.error(str(error)) from None
        except RecursionError:
            raise self.error(TOO_DEEP) from None


class MappingError(ConfigError):
    """A mistake in a mapping, with the place where it stands."""

    def __init__(self, origin: Origin, message: str) -> None:
        super().__init__(origin, message)
        self.origin = origin
        self.message = message

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"


def key_lines(toml: str) -> dict[Key, int]:
    """Return the line of each key and array item in valid TOML, which no TOML library reports."""
    lines: dict[Key, int] = {}
    levels = [_OpenValue(())]
    tables: Counter[Key] = Counter()
    key: Key = ()
    line, in_value, header = 1, False, 0
    for token in TOML_TOKEN.findall(toml):
        level = levels[-1]
        if token == "\n":
            if header:
                level.path = key
                if header == 2:
                    level.path += (tables[key],)
                    tables[key] += 1
                    lines[level.path] = line
            if len(levels) == 1:
                key, in_value, header = (), False, 0
        elif token == "[" and not in_value:
            header += 1
            level.path = ()
        elif token[0] == "#" or (token == "]" and header):
            pass
        elif token == "=":
            in_value = True
        elif token == ",":
            key, in_value = (), level.index is not None
            level.index = None if level.index is None else level.index + 1
        elif token in "]}":
            levels.pop()
            in_value = True
        elif not in_value:
            key += (token.strip("\"'"),)
            lines.setdefault(level.path + key, line)
        else:
            path = level.path + (key if level.index is None else (level.index,))
            lines.setdefault(path, line)
            if token in "[{":
                levels.append(_OpenValue(path, 0 if token == "[" else None))
                key, in_value = (), token == "["
        line += token.count("\n")
    return lines


class _OpenValue(Struct):
    """A TOML table or array that is not yet closed."""

    path: Key
    index: int | None = None  # of the array's current item
