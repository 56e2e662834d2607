"""The fields of a document, as the rules of a native mapping."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from regesta.compat.dih.migration.columns import Chain, Columns, Setting, Table, name_in_path
from regesta.compat.dih.migration.queries import NoEqual
from regesta.compat.dih.migration.selection import Selection, blaming
from regesta.compat.dih.rules import SKIP_DOCUMENT, SKIP_ROW
from regesta.compat.dih.targets import in_javas_order, names_for
from regesta.compat.dih.values import Typed
from regesta.compat.dih.variables import parse_text
from regesta.mapping.native.program import NAMED_BY_DATA
from regesta.mapping.native.syntax import quoted
from regesta.model.document import CHILDREN
from regesta.model.schema import Field

_Given = dict[str, list[Chain]]  # what each field gets, in order
_IS_TRUE = 'lower | is("true")'


class MappingWriter:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._targets = setting, setting.targets
        self._name_patterns: list[str] = []

    def mapping(self, root: Selection) -> dict[str, Any]:
        table, given, above = Table(set()), _Given(), dict[str, Columns]()
        if outer := root.outer:
            above = self._add(outer, f"{name_in_path(outer.name)}.", table, given, {}).visible
        self._add(root, "", table, given, above)
        skips = {
            mark.lstrip("$"): f"{self._joined(table, mark, chains)} | {_IS_TRUE}"
            for mark in (SKIP_DOCUMENT, SKIP_ROW)
            if (chains := given.pop(mark, None))
        }
        fields = self._rules(table, given, is_document=True)
        if (key := self._targets.schema.key) not in fields or (key != "id" and "id" in fields):
            with blaming(root.reader):
                raise NoEqual(f'it must give the key "{key}", and no other field called "id"')
        fields = {"id": fields.pop(key)} | fields
        mapping = {"format": "sql", "verbatim": True, "fields": fields}
        return mapping | {"skip": skips} if skips else mapping

    def _add(
        self,
        selection: Selection,
        path: str,
        table: Table,
        given: _Given,
        above: Mapping[str, Columns],
    ) -> Columns:
        with blaming(selection.reader):
            columns = Columns(selection, path, table, self._setting, above)
            for column in in_javas_order(columns.chains):
                self._route(selection, columns, column, given)
        for child in selection.children:
            each = path + name_in_path(child.name)
            if _is_plain(child):
                self._add(child, f"{each}.", table, given, columns.visible)
            else:
                self._add_row_by_row(child, each, columns, given)
        return columns

    def _route(self, selection: Selection, columns: Columns, column: str, given: _Given) -> None:
        chain = columns.chains[column]
        if column in (SKIP_DOCUMENT, SKIP_ROW):
            given.setdefault(column, []).append(chain)
        for name in map(parse_text, names_for(selection.reader.entity, column)):
            if name.variables:
                self._name_patterns.append(
                    "".join(p if type(p) is str else "*" for p in name.parts)
                )
                pair = {"name": columns.text(column, name, True).then("first"), "value": chain}
                rule = {"fields": {key: str(value) for key, value in pair.items()}}
                given.setdefault(NAMED_BY_DATA, []).append(Chain(columns.table.hide(column, rule)))
            elif found := self._targets.find(name.fill(self._setting.scope)):
                given.setdefault(found[0], []).append(self._converted(chain, found[1]))

    def _add_row_by_row(self, child: Selection, each: str, parent: Columns, given: _Given) -> None:
        table, own = parent.table.inner(), _Given()
        self._add(child, "", table, own, parent.visible)
        is_document = child.reader.rules.is_child_document
        if is_document and own.keys() & {SKIP_DOCUMENT, SKIP_ROW, NAMED_BY_DATA}:
            with blaming(child.reader):
                raise NoEqual("a child document has special columns, or fields named by data")
        rule: dict[str, Any] = {"each": each, "fields": self._rules(table, own, is_document)}
        if own.pop(SKIP_ROW, None):
            rule["then"] = f'where_not("{SKIP_ROW}", "true")'
        rows = Chain(parent.table.hide(child.name, rule))
        if is_document:
            given.setdefault(CHILDREN, []).append(rows)
        for name in () if is_document else own:
            given.setdefault(name, []).append(rows.then(f"pluck({quoted(name)})"))

    def _converted(self, chain: Chain, field: Field) -> Chain:
        if field.type in ("string", "text"):
            return self._setting.as_text(chain)
        is_time = isinstance(chain.sample, Typed) and chain.sample.type == "time"
        if field.type == "date" and not is_time:
            return chain.then(self._setting.zoned("timestamp"))
        return chain

    def _rules(self, table: Table, given: _Given, is_document: bool) -> dict[str, Any]:
        """In the order of the schema."""
        order = {field.name: n for n, field in enumerate(self._targets.schema.fields)}
        rules = {}
        for name in sorted(given, key=lambda name: (order.get(name, len(order)), name)):
            chain, found = self._joined(table, name, given[name]), self._targets.find(name)
            if is_document and name == NAMED_BY_DATA:
                chain = chain.then(self._named_fields())
            elif is_document and name != CHILDREN and found and not found[1].multiple:
                chain = chain if _is_one(chain) else chain.then("first")
            rules[name] = str(chain)
        return rules | table.hidden

    def _joined(self, table: Table, name: str, chains: list[Chain]) -> Chain:
        if len(chains) == 1:
            return chains[0]
        return Chain(", ".join(table.selector(name, chain) for chain in chains))

    def _named_fields(self) -> str:
        fitting = [
            field
            for field in self._targets.schema.fields
            if not field.name.startswith("_")
            if field.is_pattern or any(fnmatchcase(field.name, it) for it in self._name_patterns)
        ]
        one, several = (
            quoted(" ".join(field.name for field in fitting if field.multiple == takes_several))
            for takes_several in (False, True)
        )
        return f"named_fields(one={one}, several={several})"


def _is_one(chain: Chain) -> bool:
    return bool(chain.steps) and chain.steps[-1].startswith("fill_in(")


def _is_plain(child: Selection) -> bool:
    """Whether a path to its columns says all, so that its rows need not be taken one by one."""
    rules = child.reader.rules
    return not (
        rules.transformers
        or rules.is_child_document
        or SKIP_ROW in child.samples
        or any(rules.names())
        or not all(map(_is_plain, child.children))
    )
