"""A top entity's rows, as the trees of documents and as deletions, in the handler's order."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from regesta.compat.dih.delta import Delta
from regesta.compat.dih.entities import Reader
from regesta.compat.dih.lookups import KEYS_AT_ONCE
from regesta.compat.dih.request import Request
from regesta.compat.dih.rules import DELETE_ID, DELETE_QUERY, SKIP_DOCUMENT
from regesta.compat.dih.tree import Node, Tree
from regesta.compat.dih.values import Row, as_text, is_true, items_of
from regesta.compat.dih.variables import DELTA, Scope
from regesta.store.transaction import chunks


class DeleteByQuery(Struct):
    query: str


Item = Tree | DeleteByQuery
_Rows = Iterable[list[tuple[list[Row], Scope]]]  # batches of rows, each in its scope


class Trees:
    def __init__(self, top: Reader, scope: Scope, request: Request) -> None:
        self._top, self._scope, self._request = top, scope, request
        self._seen = 0
        used = {name.full for _, rules in top.shared.rules.values() for name in rules.names()}
        self._values = {name: scope.values[name] for name in sorted(used & {*scope.values})}

    def all(self) -> Iterator[list[Item]]:
        return self._read(self._top, self._listed(self._top, self._scope), [])

    def changed(self, delta: Delta) -> Iterator[list[Item]]:
        changes = delta.changes(self._top)
        self._top.shared.progress.changed_keys += len(changes.changed)
        for ids in chunks(changes.deleted):
            yield [Tree(delete=each) for each in ids]
        if changes.changed:
            lookup = delta.lookup(self._top, changes.changed[0])
            scopes = (self._scope.within(DELTA, key) for key in changes.changed)
            batches = (
                list(zip(lookup.rows(some), some, strict=True))
                for some in chunks(scopes, KEYS_AT_ONCE)
            )
            yield from self._read(self._top, batches, [])

    def _listed(self, reader: Reader, scope: Scope, attribute: str = "query") -> _Rows:
        return ([(rows, scope)] for rows in reader.stream(attribute, scope))

    def _read(self, reader: Reader, batches: _Rows, outer: list[Node]) -> Iterator[list[Item]]:
        for batch in batches:
            nodes = [(node, scope) for rows, scope in batch for node in reader.nodes(rows, scope)]
            if reader.entity.is_root:
                yield from self._documents(reader, self._wanted(nodes), outer)
                continue
            for node, scope in nodes:
                inner = scope.within(reader.entity.name, node.row)
                for child in reader.children:
                    is_keyed = DELTA in inner.rows and child.tokens("deltaImportQuery")
                    rows = self._listed(child, inner, "deltaImportQuery" if is_keyed else "query")
                    yield from self._read(child, rows, [*outer, node])

    def _wanted(self, nodes: list[tuple[Node, Scope]]) -> list[tuple[Node, Scope]]:
        """Those that the parameters start and rows leave."""
        start, rows = self._request.start - self._seen, self._request.rows
        self._seen += len(nodes)
        return nodes[max(start, 0) : None if rows is None else max(start + rows, 0)]

    def _documents(
        self, reader: Reader, nodes: list[tuple[Node, Scope]], outer: list[Node]
    ) -> Iterator[list[Item]]:
        for some in chunks(nodes, KEYS_AT_ONCE):
            if reader.children:
                reader.complete(some)
            items: list[Item] = []
            for node, _ in some:
                if node.below or DELETE_ID in node.row or DELETE_QUERY in node.row:
                    _add_deletions(node, items)
                items.append(Tree(node, outer, self._values))
            reader.shared.progress.documents += len(some)
            yield items


def _add_deletions(node: Node, items: list[Item]) -> bool:
    """False once the document is skipped, after which its other rows do not count."""
    row = node.row
    if DELETE_ID in row:
        items += [Tree(delete=it) for it in map(as_text, items_of(row[DELETE_ID])) if it]
    if DELETE_QUERY in row:
        items += [DeleteByQuery(it) for it in map(as_text, items_of(row[DELETE_QUERY])) if it]
    if is_true(row.get(SKIP_DOCUMENT)):
        return False
    return all(_add_deletions(each, items) for each in node.below)
