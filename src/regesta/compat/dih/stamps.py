"""When each top entity was last imported, by the database's own clock."""

from datetime import datetime, timedelta
from typing import Any, Self

from regesta.compat.dih.config import DataConfig
from regesta.compat.properties import read_properties
from regesta.errors import ConfigError
from regesta.mapping.java.dates import date_pattern
from regesta.model.harvest import State, clock_lead, clock_setback

_KEY = "last_index_time"
_EPOCH = datetime(1970, 1, 1)


class Stamps:
    """They are kept in the store. One in dataimport.properties counts at first, or if set back."""

    def __init__(self, config: DataConfig, state: State) -> None:
        writer = config.property_writer
        name = writer.get("filename", "dataimport").removesuffix(".properties")
        self._path = config.path.parent / writer.get("directory", "") / f"{name}.properties"
        self._pattern = date_pattern(writer.get("dateFormat", "yyyy-MM-dd HH:mm:ss"))
        self._file = read_properties(self._path) if self._path.is_file() else {}
        self._stamps: dict[str, Any] = dict(state.get("entities", {}))

    @classmethod
    def unset(cls, config: DataConfig) -> Self:
        """As before the very first import."""
        stamps = cls(config, {})
        stamps._file = {}
        return stamps

    @property
    def state(self) -> State:
        return {"entities": dict(self._stamps)}

    def text(self, entity: str, clock: datetime, overlap: timedelta) -> str:
        """The variable last_index_time. It lies early enough for a test with > to miss nothing."""
        last = self._last(entity, clock)
        margin = min(overlap + timedelta(seconds=1), last - _EPOCH)
        return self._pattern.format(last - max(margin, timedelta()))

    def advance(self, entity: str, clock: datetime) -> None:
        time = clock.replace(tzinfo=None).isoformat()
        self._stamps[entity] = {
            "time": time,
            "lead": clock_lead(clock),
            "file": self._written(entity),
        }

    def _last(self, entity: str, clock: datetime) -> datetime:
        written, own = self._written(entity), self._stamps.get(entity)
        stored = datetime.fromisoformat(own["time"]) if own else datetime.max
        if own:
            then = stored.replace(tzinfo=clock.tzinfo)
            if setback := clock_setback(then, own.get("lead"), clock, clock_lead(clock)):
                stored = stored - setback if then <= clock else _EPOCH
        if own and own["file"] == written:
            return stored
        if not written:
            return _EPOCH
        # Solr wrote it in UTC or in the database's zone. The earlier reading misses nothing.
        westward = min(clock.utcoffset() or timedelta(), timedelta())
        return min(stored, min(map(self._parse, written)) + westward)

    def _written(self, entity: str) -> list[str]:
        """The shared stamp says nothing of an entity that lacks its own while others have one."""
        own = f"{entity}.{_KEY}"
        if own not in self._file and any(key.endswith(f".{_KEY}") for key in self._file):
            return []
        return [self._file[key] for key in (own, _KEY) if self._file.get(key)]

    def _parse(self, text: str) -> datetime:
        try:
            return self._pattern.parse(text).replace(tzinfo=None)
        except ValueError as error:
            raise ConfigError(f"{self._path}: {error}. Put it right, or remove it.") from None
