"""Reading an entity during one import: its rows, with the rows of its sub-entities."""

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
    """The rules, sessions, progress and notices that the entities of one import share."""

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
    """Runs the queries of one entity, and has a reader for each of its sub-entities."""

    def __init__(self, entity: EntityConfig, context: ImportContext) -> None:
        self.entity, self.context = entity, context
        self.path, self.rules = context.rules[id(entity)]
        self.session = context.session(entity)
        self.children = [EntityReader(child, context) for child in entity.children]
        self._transforms_in_source: bool = (
            bool(self.rules.transformers) and self._needs_transformed_rows()
        )
        self._lookup = self._make_lookup()
        self._is_checked = False
        self._columns: set[str] = set()

    def tokens(self, attribute: str) -> list[QueryToken]:
        return tokenise(self.entity.get(attribute), self.session.quoting)

    def what(self, attribute: str) -> str:
        """Name one of its queries for a message."""
        return f'{self.entity.origin}: the {attribute} of "{self.entity.name}"'

    def stream(self, attribute: str, scope: VariableScope) -> Iterator[list[Row]]:
        """Yield the rows of the query in `attribute`, in batches."""
        if attribute == "query" and isinstance(self._lookup, CachedLookup):
            yield from self._lookup.rows([scope])
        elif tokens := self.tokens(attribute):
            query = QueryTemplate(tokens, self.session.quoting).fill(scope)
            batches = self.session.stream(query, self.what(attribute))
            for batch in spooled(batches) if self.children else batches:
                yield self.session.rows(batch)

    def nodes(self, rows: list[Row], scope: VariableScope) -> list[RowNode]:
        self.context.progress.rows += len(rows)
        if self._transforms_in_source:
            nodes = [node for row in rows for node in self._transformed(row, scope)]
        else:
            nodes = [RowNode(self.path, row) for row in rows]
        if nodes and not self._is_checked:
            self.add_columns(nodes[0].row)
            self._check_names(nodes[0].row)
        return nodes

    def add_columns(self, columns: Iterable[str]) -> None:
        self._columns.update(columns)

    def deletes_by_age(self) -> bool:
        """Tell whether its postImportDeleteQuery has a range on a field that the rows do not fill.

        Solr fills such a field when it indexes a document, so the query is meant for the documents
        that were not imported.
        """
        filled = set()
        for reader in (self, *self._descendants()):
            filled |= {it.name.lower() for it in reader.entity.fields}
            filled |= {it.lower() for it in (*reader._columns, *reader.rules.written_columns)}
        ranged = _RANGE.findall(self.entity.get("postImportDeleteQuery"))
        return any(name.lower() not in filled for name in ranged)

    def add_children(self, nodes: Sequence[tuple[RowNode, VariableScope]]) -> None:
        """Add the rows of the sub-entities to many nodes at once."""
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
                child.add_children(below)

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
        """Tell whether the source must transform the rows.

        If not, that is left to the mapping, which can redo it after an edit.
        """
        written = self.rules.written_columns
        return (
            self.entity.is_outer
            or self.rules.has_python
            or any(column.startswith("$") for column in written)
            or any(name.column in written for name in self._names_below())
            or any(reader._transforms_in_source for reader in self._descendants())
        )

    def _descendants(self) -> Iterator["EntityReader"]:
        for child in self.children:
            yield child
            yield from child._descendants()

    def _names_below(self) -> Iterator[VariableName]:
        """Yield the variables by which the queries of its descendants refer to its columns."""
        names = (name for reader in self._descendants() for name in reader._names_in_query())
        return (name for name in names if name.entity in (self.entity.name, ""))

    def _names_in_query(self) -> Iterator[VariableName]:
        yield from parse_template(self.entity.get("query")).names()
        if key := cache_key(self.entity):
            yield from key[1].names()

    def report_mistakes(self, scope: VariableScope) -> None:
        """Report unknown variables and fields.

        The DataImportHandler silently dropped their values.
        """
        entities = {*scope.rows, self.entity.name}
        for name in dict.fromkeys([*self._names_in_query(), *self.rules.names()]):
            if name.entity not in ("", "dih", DELTA, *entities) and name.full not in scope.values:
                text = f'${{{name.full}}} is empty, as no entity "{name.entity}" stands above it.'
                self._add_notice(text + suggest(name.entity, entities))
        for field in self.rules.unknown_fields():
            text = f'the core has no field "{field.name}", so it is left out. See `regesta schema`'
            self.context.notices.append(Notice(text, str(field.origin)))
        for child in self.children:
            child.report_mistakes(scope.within(self.entity.name, {}))

    def _check_names(self, row: Row) -> None:
        self._is_checked = True
        known = {*row, *self.rules.written_columns}
        for name in {*self._names_below(), *self.rules.names()}:
            if name.entity == self.entity.name and name.column not in known:
                text = f"${{{name.full}}} is empty, as there is no such column."
                self._add_notice(text + suggest(name.column, known))
        by_lower_case = {column.lower(): column for column in known}
        for field in self.entity.fields:
            meant = by_lower_case.get(field.source.lower())
            if meant and field.source not in known and field.name.lower() != meant.lower():
                text = f'"{field.name}" stays empty, as the column is spelt "{meant}"'
                self.context.notices.append(Notice(text, str(field.origin)))

    def _make_lookup(self) -> Lookup:
        ignores_errors = self.rules.on_error in ("skip", "continue")
        ignores_errors &= not (self.entity.is_root or self.entity.is_outer)
        on_error = self._add_failure_notice if ignores_errors else None
        query = QueryLookup(self.session, self.tokens("query"), self.what("query"), on_error)
        key = cache_key(self.entity)
        return CachedLookup(query, self.entity, *key) if key else query

    def _add_failure_notice(self, error: InputError) -> None:
        text = f'a query of "{self.entity.name}" failed, and onError lets that pass'
        self.context.notices.append(Notice(text, str(error)))

    def _add_notice(self, text: str) -> None:
        self.context.notices.append(Notice(text, str(self.entity.origin)))


def _is_skipped(row: Row) -> bool:
    return is_true(row.get(SKIP_DOCUMENT)) or is_true(row.get(SKIP_ROW))
