"""An entity during one import: its queries, and its rows with all that lies below them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from regesta.compat.dih.config import EntityConfig
from regesta.compat.dih.lookups import CachedLookup, Lookup, QueryLookup, cache_key
from regesta.compat.dih.mapping import RowNode
from regesta.compat.dih.queries import QuerySession, QueryTemplate, QueryToken, tokenise
from regesta.compat.dih.request import ImportProgress
from regesta.compat.dih.rules import SKIP_DOCUMENT, SKIP_ROW, EntityRules
from regesta.compat.dih.variables import DELTA, VariableName, VariableScope, parse_template
from regesta.errors import BadRecord, InputError, suggest
from regesta.mapping.java.values import Row, is_true
from regesta.model.record import Notice
from regesta.sql.snapshot import spooled

_RANGE = re.compile(r"([\w.]+):[\s(]*[\[{]")  # in a Solr query, with its field


class ImportContext:
    """What the entities of one import share."""

    def __init__(
        self,
        rules: Mapping[str, EntityRules],
        session: Callable[[EntityConfig], QuerySession],
        progress: ImportProgress,
    ) -> None:
        self.rules = {id(each.entity): (path, each) for path, each in rules.items()}
        self.session, self.progress = session, progress
        self.notices: list[Notice] = []


class EntityReader:
    def __init__(self, entity: EntityConfig, shared: ImportContext) -> None:
        self.entity, self.shared = entity, shared
        self.path, self.rules = shared.rules[id(entity)]
        self.session = shared.session(entity)
        self.children = [EntityReader(child, shared) for child in entity.children]
        self._is_early: bool = bool(self.rules.transformers) and self._needs_transformed_rows()
        self._lookup = self._own_lookup()
        self._is_checked = False
        self._columns: set[str] = set()

    def tokens(self, attribute: str) -> list[QueryToken]:
        return tokenise(self.entity.get(attribute), self.session.quoting)

    def what(self, attribute: str) -> str:
        return f'{self.entity.origin}: the {attribute} of "{self.entity.name}"'

    def stream(self, attribute: str, scope: VariableScope) -> Iterator[list[Row]]:
        """The rows of one of its queries, some at a time."""
        if attribute == "query" and isinstance(self._lookup, CachedLookup):
            yield from self._lookup.rows([scope])
        elif tokens := self.tokens(attribute):
            query = QueryTemplate(tokens, self.session.quoting).fill(scope)
            batches = self.session.stream(query, self.what(attribute))
            for batch in spooled(batches) if self.children else batches:
                yield self.session.rows(batch)

    def nodes(self, rows: list[Row], scope: VariableScope) -> list[RowNode]:
        self.shared.progress.rows += len(rows)
        if self._is_early:
            nodes = [node for row in rows for node in self._transformed(row, scope)]
        else:
            nodes = [RowNode(self.path, row) for row in rows]
        if nodes and not self._is_checked:
            self.note_columns(nodes[0].row)
            self._check_names(nodes[0].row)
        return nodes

    def note_columns(self, columns: Iterable[str]) -> None:
        self._columns.update(columns)

    def deletes_by_age(self) -> bool:
        """Whether its postImportDeleteQuery has a range on a field that the rows read do not fill.

        Solr fills such a field when it indexes a document, so the query is for those not imported.
        """
        filled = set()
        for reader in (self, *self._below()):
            filled |= {it.name.lower() for it in reader.entity.fields}
            filled |= {it.lower() for it in (*reader._columns, *reader.rules.written_columns)}
        ranged = _RANGE.findall(self.entity.get("postImportDeleteQuery"))
        return any(name.lower() not in filled for name in ranged)

    def complete(self, nodes: Sequence[tuple[RowNode, VariableScope]]) -> None:
        """Add the rows of the sub-entities, for many nodes at once."""
        parents = [node for node, _ in nodes if not (node.failure or _is_skipped(node.row))]
        wanted = set(map(id, parents))
        scopes = [s.within(self.entity.name, node.row) for node, s in nodes if id(node) in wanted]
        for child in self.children:
            below = []
            found = child._lookup.rows(scopes)
            for parent, scope, rows in zip(parents, scopes, found, strict=True):
                if rows:
                    parent.below += (made := child.nodes(rows, scope))
                    below += [(node, scope) for node in made]
            if child.children:
                child.complete(below)

    def _transformed(self, row: Row, scope: VariableScope) -> list[RowNode]:
        try:
            rows = self.rules.transform(row, scope)
        except BadRecord as bad:
            if self.entity.is_outer:
                raise InputError(f"{self.entity.origin}: {bad}") from None
            return [RowNode(self.path, row, failure=(bad.cause, bad.detail))]
        if not rows and self.entity.is_root:  # so that it is counted
            rows = [row | {SKIP_ROW: True}]
        return [RowNode(self.path, each, transformed=True) for each in rows]

    def _needs_transformed_rows(self) -> bool:
        """Otherwise transforming is left to the mapping, which can redo it after an edit."""
        written = self.rules.written_columns
        return (
            self.entity.is_outer
            or self.rules.has_python
            or any(column.startswith("$") for column in written)
            or any(name.column in written for name in self._names_below())
            or any(reader._is_early for reader in self._below())
        )

    def _below(self) -> Iterator["EntityReader"]:
        for child in self.children:
            yield child
            yield from child._below()

    def _names_below(self) -> Iterator[VariableName]:
        """Its columns, as the queries below it name them."""
        names = (name for reader in self._below() for name in reader._names_in_query())
        return (name for name in names if name.entity in (self.entity.name, ""))

    def _names_in_query(self) -> Iterator[VariableName]:
        yield from parse_template(self.entity.get("query")).names()
        if key := cache_key(self.entity):
            yield from key[1].names()

    def note_slips(self, scope: VariableScope) -> None:
        """The handler passed over these without a word, and so lost what they were meant for."""
        entities = {*scope.rows, self.entity.name}
        for name in dict.fromkeys([*self._names_in_query(), *self.rules.names()]):
            if name.entity not in ("", "dih", DELTA, *entities) and name.full not in scope.values:
                text = f'${{{name.full}}} is empty, as no entity "{name.entity}" stands above it.'
                self._note(text + suggest(name.entity, entities))
        for field in self.rules.lost_fields():
            text = f'the core has no field "{field.name}", so it is left out. See `regesta schema`'
            self.shared.notices.append(Notice(text, str(field.origin)))
        for child in self.children:
            child.note_slips(scope.within(self.entity.name, {}))

    def _check_names(self, row: Row) -> None:
        self._is_checked = True
        known = {*row, *self.rules.written_columns}
        for name in {*self._names_below(), *self.rules.names()}:
            if name.entity == self.entity.name and name.column not in known:
                text = f"${{{name.full}}} is empty, as there is no such column."
                self._note(text + suggest(name.column, known))
        by_lower_case = {column.lower(): column for column in known}
        for field in self.entity.fields:
            meant = by_lower_case.get(field.source.lower())
            if meant and field.source not in known and field.name.lower() != meant.lower():
                text = f'"{field.name}" stays empty, as the column is spelt "{meant}"'
                self.shared.notices.append(Notice(text, str(field.origin)))

    def _own_lookup(self) -> Lookup:
        is_forgiving = self.rules.on_error in ("skip", "continue")
        is_forgiving &= not (self.entity.is_root or self.entity.is_outer)
        on_error = self._note_failure if is_forgiving else None
        query = QueryLookup(self.session, self.tokens("query"), self.what("query"), on_error)
        key = cache_key(self.entity)
        return CachedLookup(query, self.entity, *key) if key else query

    def _note_failure(self, error: InputError) -> None:
        text = f'a query of "{self.entity.name}" failed, and onError lets that pass'
        self.shared.notices.append(Notice(text, str(error)))

    def _note(self, text: str) -> None:
        self.shared.notices.append(Notice(text, str(self.entity.origin)))


def _is_skipped(row: Row) -> bool:
    return is_true(row.get(SKIP_DOCUMENT)) or is_true(row.get(SKIP_ROW))
