"""The parameters of one import, and its progress."""

from collections.abc import Sequence
from datetime import timedelta
from math import isfinite
from typing import Self

from msgspec import Struct

from regesta.compat.dih.config import DataConfig, EntityConfig
from regesta.errors import ConfigError, RegestaError, suggest
from regesta.mapping.protocol import Params

FULL, DELTA = "full-import", "delta-import"

_OVERLAP_HOURS = 24
_MAX_OVERLAP_HOURS = 24 * 365 * 10


class ImportRequest(Struct):
    """The checked parameters of a full or delta import."""

    params: Params
    is_delta: bool
    cleans: bool
    entities: Sequence[EntityConfig]
    start: int
    rows: int | None
    overlap: timedelta  # how far to look back before the last import, for rows committed late

    @classmethod
    def read(cls, params: Params, config: DataConfig) -> Self:
        command = first_param(params, "command", FULL)
        if command not in (FULL, DELTA):
            raise ConfigError(f'there is no command "{command}". Use {FULL} or {DELTA}.')
        if bool_param(params, "debug", False):
            raise ConfigError("debug is not supported. To see how a row was mapped: regesta why ID")
        rows = int(_number_param(params, "rows", 0)) if first_param(params, "rows") else None
        return cls(
            params,
            command == DELTA,
            bool_param(params, "clean", command == FULL),
            _requested_entities(params, config),
            int(_number_param(params, "start", 0)),
            rows,
            timedelta(
                hours=min(
                    _number_param(params, "overlap_hours", _OVERLAP_HOURS), _MAX_OVERLAP_HOURS
                )
            ),
        )

    @property
    def cleans_all(self) -> bool:
        """Tell whether every document that this import does not give is to be deleted."""
        queries = (entity.get("preImportDeleteQuery", "*:*") for entity in self.entities)
        return self.cleans and any(query.strip() == "*:*" for query in queries)


class ImportAborted(RegestaError):
    """The import was stopped by the command abort."""

    def __init__(self) -> None:
        super().__init__("the import was aborted, and has changed nothing.")


class ImportProgress(Struct):
    """The counts of a running import. Another thread may read them, and set `must_abort`."""

    queries: int = 0
    rows: int = 0
    documents: int = 0
    changed_keys: int = 0
    must_abort: bool = False


def first_param(params: Params, name: str, default: str = "") -> str:
    given = params.get(name, default)
    return given if isinstance(given, str) else given[0]


def bool_param(params: Params, name: str, default: bool) -> bool:
    word = first_param(params, name).lower()
    if word not in ("", "true", "on", "yes", "false", "off", "no"):
        raise ConfigError(f'{name} must be true or false, not "{word}".')
    return word in ("true", "on", "yes") if word else default


def _number_param(params: Params, name: str, default: float) -> float:
    try:
        amount = float(first_param(params, name) or default)
    except ValueError:
        amount = -1
    if amount < 0 or not isfinite(amount):
        raise ConfigError(f'{name} must be a number, 0 or more, not "{first_param(params, name)}".')
    return amount


def _requested_entities(params: Params, config: DataConfig) -> list[EntityConfig]:
    given = params.get("entity", [])
    names = [name for name in ([given] if isinstance(given, str) else given) if name]
    known = [entity.name for entity in config.entities]
    for name in names:
        if name not in known:
            raise ConfigError(f'there is no top entity "{name}".{suggest(name, known)}')
    return [entity for entity in config.entities if entity.name in names or not names]
