"""A source or a sink whose secrets are not at hand, for the commands that leave it alone."""

from typing import NoReturn

from regesta.errors import ConfigError


class Unset:
    """The store still knows it by its name. Any use of it says what is missing."""

    def __init__(self, table: str, cause: str) -> None:
        self.place = table
        self._cause = cause

    def refuse(self, *_: object) -> NoReturn:
        raise ConfigError(f"{self.place}: {self._cause}")

    harvest = open = reader = refuse
