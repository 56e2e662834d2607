"""Finding changed rows: by their timestamps, the user's queries, or their children."""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from xxhash import xxh3_64_intdigest

from regesta.errors import ConfigError
from regesta.sources.sql.rows import ChildNode, QueryContext, QueryNode, column_values
from regesta.sql.clock import as_timestamp
from regesta.sql.snapshot import Rows, spooled
from regesta.sql.statement import SelectStatement
from regesta.sql.values import Values, chunks, untyped

Checksums = dict[str, str]  # by the child's path

_BUCKETS = 1_024
_EARLIEST_EPOCH = 10**8  # a smaller number, such as a Julian day, counts something else


class ChangeFinder:
    """Finds the rows that changed after `since`, or whose checksums differ between two runs."""

    def __init__(
        self, context: QueryContext, since: datetime, before: Mapping[str, str], now: Checksums
    ) -> None:
        self._context, self._since = context, since
        self._stamp = as_timestamp(since, context.snapshot.database.kind)
        self._before, self._now = before, now

    def of(self, node: QueryNode, names: Sequence[str], path: str = "") -> Iterator[Values]:
        """Yield these columns of the changed rows, with repeats.

        No other query can run meanwhile.
        """
        relation = node.relation
        for name in node.stamps:
            is_recent = relation.column(name) >= untyped(None, self._threshold(node, name))
            yield from _rows(relation.project(names, is_recent))
        for statement in node.plan.changes:
            yield from self.from_query(statement, names)
        for name, child in node.children.items():
            links = self.of(child, child.columns, f"{path}/{name}")
            for batch in spooled(Rows((), list(chunk)) for chunk in chunks(links)):
                is_linked = relation.has_values(child.parent_columns, _rows([batch]))
                yield from _rows(relation.project(names, is_linked))
            yield from self._in_changed_buckets(node, names, child, f"{path}/{name}")

    def from_query(self, statement: SelectStatement, names: Sequence[str]) -> Iterator[Values]:
        query = statement.bound({**self._context.values, "since": self._stamp})
        for batch in self._context.snapshot.stream(query, statement.what):
            if len(batch.columns) != len(names):
                wanted = ", ".join(names)
                raise ConfigError(f"{statement.what} must give only the values of {wanted}.")
            is_by_name = sorted(batch.columns) == sorted(names)
            yield from column_values(batch, names) if is_by_name else _rows([batch])

    def _in_changed_buckets(
        self, node: QueryNode, names: Sequence[str], child: ChildNode, path: str
    ) -> Iterator[Values]:
        if path not in self._now or self._before[path] == self._now[path]:
            return
        before, now = (array("I", b64decode(sums[path])) for sums in (self._before, self._now))
        for row in _rows(node.relation.project([*names, *child.parent_columns])):
            bucket = _bucket(child, row[len(names) :])
            if before[bucket] != now[bucket]:
                yield row[: len(names)]

    def _threshold(self, node: QueryNode, name: str) -> Any:
        """Return `since` in the form that the column's own timestamps have."""
        sample = node.relation.sample(name)
        if sample is None or isinstance(sample, datetime):
            return self._stamp
        if isinstance(sample, date):
            return self._since.date()
        if isinstance(sample, str) and sample[:4].isdigit() and sample[4:5] == "-":
            return self._since.replace(tzinfo=None).isoformat(" ")[: len(sample)]
        if isinstance(sample, int | float | Decimal) and not 0 < sample < _EARLIEST_EPOCH:
            return int(self._since.timestamp())
        raise ConfigError(
            f'"changed" needs times or Unix seconds, but "{name}" holds {str(sample)[:40]!r}.'
        )


def checksums(node: QueryNode, path: str = "") -> Checksums:
    """Compute checksums of each child query's rows, in buckets by link.

    A child row that was deleted or moved leaves no timestamp, but changes a checksum.
    """
    found = {}
    for name, child in node.children.items():
        found[f"{path}/{name}"] = _checksum(child)
        found |= checksums(child, f"{path}/{name}")
    return found


def _checksum(child: ChildNode) -> str:
    names = list(child.relation.columns)
    if child.stamps:
        onward = [name for each in child.children.values() for name in each.parent_columns]
        names = [*child.stamps, *onward]
    width, sums = len(child.columns), array("I", [0] * _BUCKETS)
    for row in _rows(child.relation.project([*child.columns, *names])):
        bucket = _bucket(child, row[:width])
        sums[bucket] = (sums[bucket] + xxh3_64_intdigest(ascii(row).encode())) % 2**32
    return b64encode(sums).decode()


def _bucket(child: ChildNode, link: Sequence[Any]) -> int:
    return xxh3_64_intdigest(child.link_key(link).encode()) % _BUCKETS


def _rows(batches: Iterable[Rows]) -> Iterator[Values]:
    return (tuple(row) for batch in batches for row in batch.rows)
