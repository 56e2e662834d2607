"""The binder, which turns written rules into a `Program` by resolving every name in them.

A mistake in a rule is found here, before any record is read.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from regesta.errors import suggest
from regesta.formats.format import FORMATS
from regesta.mapping.dialects import BUILT_IN_DIALECTS, DIALECTS
from regesta.mapping.native import verbatim
from regesta.mapping.native.layers import mapping_files
from regesta.mapping.native.program import (
    AS_TEXT,
    Chain,
    Constant,
    Each,
    Either,
    FieldValues,
    Input,
    Program,
    ProgramField,
    RecordSelect,
    Select,
    Skip,
    Step,
    Template,
)
from regesta.mapping.native.rules import Block, Rule, Rules, RuleText
from regesta.mapping.native.selectors.reader import RecordReader, SelectorFactory
from regesta.mapping.native.steps import (
    Function,
    bind_step,
    find_step,
    keeping_language,
    python_steps,
)
from regesta.mapping.native.syntax import (
    Call,
    parse_call,
    parse_chain,
    parse_literal,
    parse_steps,
    quoted,
)
from regesta.mapping.protocol import Params
from regesta.mapping.tables import Entries, Table, read_entries
from regesta.mapping.values import flatten
from regesta.model.record import Header, Record

# The selectors that mean the same in every format.
_GENERAL = ("field", "value", "param", "template", "meta", "pair", "raw", "record")

_META: dict[str, Callable[[Record, Header | None], Any]] = {
    "id": lambda _, header: header and header.id,
    "local_id": lambda _, header: header and header.id.rpartition(":")[2],
    "datestamp": lambda record, own: (
        (header := own or record.context.shared_header) and header.datestamp
    ),
    "set": lambda record, own: (header := own or record.context.shared_header) and header.sets,
    "parent": lambda record, _: record.context.parent,
    "file": lambda record, _: re.split(r"[/\\!]", record.place.origin)[-1],
}


def bind(rules: Rules, reader: RecordReader, resources: "Resources") -> Program:
    """Return the program for merged rules, with selectors that are made by `reader`."""
    scope = _FieldScope(rules.fields, reader.root, reader, resources)
    fields = scope.fields()
    return Program(fields, tuple(scope.skip(*skip) for skip in rules.skips.items()))


class Resources:
    """What a mapping's chains can refer to: its parameters, lookup tables and steps."""

    def __init__(self, rules: Rules, params: Params, misses: Counter[tuple[str, str]]) -> None:
        self.params = rules.params | {name: params[name] for name in params if name in rules.params}
        self._misses = misses
        self.texts = list(rules.texts)  # for the fingerprint: files read, and plugins' releases
        if rules.format and (release := FORMATS.release(rules.format.text)):
            self.texts.append(release)
        self.base = rules.base
        self._verbatim_files = rules.verbatim
        self.dropped = rules.dropped
        self.has_nulls = rules.format is not None and rules.format.text == "sql"
        self._declared_tables = rules.tables
        self._tables: dict[tuple[str | Path, str | None], Table] = {}
        self._own_steps: dict[str, Function] = {}
        for file in rules.python:
            with file.origin.locating_errors():
                code = self._read(file.folder / file.text)
            self._own_steps |= python_steps(code, str(file.folder / file.text))

    def param(self, name: str) -> list[str]:
        if name not in self.params:
            cure = suggest(name, self.params) or " Declare it under [params]."
            raise ValueError(f'no parameter "{name}".{cure}')
        return flatten(self.params[name])

    def argument(self, text: str) -> Any:
        """Return the value of an argument, which is a literal or `param("name")`."""
        call = parse_call(text)
        if not (call and call.name == "param" and len(call.arguments) == 1):
            return parse_literal(text)
        values = self.param(str(parse_literal(call.arguments[0])))
        if len(values) > 1:
            raise ValueError(f"{text} has several values, but an argument takes one.")
        return values[0] if values else ""

    def is_verbatim(self, written: RuleText | Block) -> bool:
        return written.origin.file in self._verbatim_files

    def step(self, call: Call, written: RuleText) -> Step:
        is_verbatim, folder = self.is_verbatim(written), written.folder
        own = verbatim.STEPS | self._own_steps if is_verbatim else self._own_steps
        function, release = find_step(call.name, own)
        if release:
            self.texts.append(release)
        table = partial(self._table, folder=folder)
        step = bind_step(call, function, self.argument, table, is_verbatim)
        return verbatim.without_tidying(step) if is_verbatim else step

    def _table(self, name: str, column: str | None, folder: Path) -> Table:
        key = name if name in self._declared_tables else folder / name
        if (key, column) not in self._tables:
            if isinstance(key, Path) and not mapping_files().has(key):
                known = [*self._declared_tables, *(path.name for path in folder.glob("*.csv"))]
                raise ValueError(f'no table or file "{name}".{suggest(name, known)}')
            is_file = isinstance(key, Path)
            entries = (
                self._entries(folder / name, column) if is_file else self._declared(name, column)
            )
            label = name if column is None else f"{name}, column {column}"
            self._tables[key, column] = Table(label, entries, self._misses)
        return self._tables[key, column]

    def _declared(self, name: str, column: str | None) -> Entries:
        entries: Entries = {}
        for part in self._declared_tables[name]:
            if isinstance(part, RuleText):
                with part.origin.locating_errors():
                    entries |= self._entries(part.folder / part.text, column)
            elif column is None:
                entries |= part
        if column is not None and not entries:
            raise ValueError(
                f'the table "{name}" has no column "{column}". Only files have columns.'
            )
        return entries

    def _entries(self, path: Path, column: str | None) -> Entries:
        text = self._read(path)
        try:
            return read_entries(text, column)
        except ValueError as error:
            raise ValueError(f"in {path}, {error}") from None

    def _read(self, path: Path) -> str:
        if not mapping_files().has(path):
            raise ValueError(f'no file "{path}".')
        self.texts.append(mapping_files().read(path))
        return self.texts[-1]


class _FieldScope:
    """Binds the fields of the document, or those of one kind of object within it."""

    def __init__(
        self,
        rules: dict[str, Rule],
        factory: SelectorFactory,
        reader: RecordReader,
        resources: Resources,
        outer: "_FieldScope | None" = None,
    ) -> None:
        self._rules = rules
        self._factory = factory
        self._reader = reader
        self._resources = resources
        self._outer = outer
        self._prefix: str = f"{outer._prefix}{list(outer._in_progress)[-1]}." if outer else ""
        self._bound: dict[str, ProgramField] = {}
        # The rules that are being bound, each with the fields that it needs.
        self._in_progress: dict[str, list[ProgramField]] = {}

    def fields(self) -> tuple[ProgramField, ...]:
        return tuple(map(self._field, self._rules))

    def skip(self, name: str, conditions: tuple[RuleText, ...]) -> Skip:
        self._in_progress[f"skip.{name}"] = []
        chains = tuple(map(self._chain, conditions))
        return Skip(name, chains, tuple(self._in_progress.popitem()[1]))

    def _field(self, name: str) -> ProgramField:
        if name in self._in_progress:
            cycle = " → ".join(
                [*list(self._in_progress)[list(self._in_progress).index(name) :], name]
            )
            raise ValueError(f"these fields need each other: {cycle}.")
        if name not in self._bound:
            rule = self._rules[name]
            self._in_progress[name] = []
            chains = tuple(map(self._field_chain, rule.blocks))
            is_verbatim = self._resources.is_verbatim(rule.blocks[0])
            needs_no_id = is_verbatim and self._resources.base is not None
            is_id = name == "id" and self._outer is None and not needs_no_id
            if is_id:
                chains = tuple(Chain(c.origin, (c,), (AS_TEXT,)) for c in chains)
            self._bound[name] = ProgramField(
                name,
                self._prefix + name,
                chains,
                needs=tuple(self._in_progress.pop(name)),
                is_text=all(chain.is_text for chain in chains),
                single=is_id or chains[0].is_single,
                required=is_id or rule.required,
                hidden=rule.hidden,
                repeats=rule.repeats or is_verbatim,
            )
        return self._bound[name]

    def _field_chain(self, block: Block) -> Chain:
        chain = self._chain(block)
        has_blanks = self._resources.is_verbatim(block) and not self._resources.has_nulls
        return verbatim.without_blanks(chain) if has_blanks else chain

    def _chain(self, written: RuleText | Block, languages: bool = False) -> Chain:
        if isinstance(written, Block):
            return self._block(written, languages)
        with written.origin.locating_errors():
            selectors, calls = parse_chain(written.text)
            steps, languages = self._steps(calls, written, languages)
            is_verbatim = self._resources.is_verbatim(written)
            inputs = tuple(self._either(each, languages, is_verbatim) for each in selectors)
        return Chain(written.origin, inputs, steps)

    def _block(self, block: Block, languages: bool) -> Chain:
        steps: tuple[Step, ...] = ()
        if block.then:
            with block.then.origin.locating_errors():
                steps, languages = self._steps(parse_steps(block.then.text), block.then, languages)
        chains = tuple(self._chain(written, languages) for written in block.inputs)
        if len(chains) == 1 and not (steps or block.when or block.unless):
            return chains[0]
        when, unless = tuple(map(self._chain, block.when)), tuple(map(self._chain, block.unless))
        return Chain(block.origin, chains or (self._each(block),), steps, when, unless)

    def _steps(
        self, calls: list[Call], written: RuleText, languages: bool
    ) -> tuple[tuple[Step, ...], bool]:
        """Return the steps, and whether the text that enters them must carry its language."""
        steps: list[Step] = []
        for step in reversed([self._resources.step(call, written) for call in calls]):
            languages = languages or step.traits.languages
            steps.insert(0, keeping_language(step) if languages else step)
        return tuple(steps), languages

    def _each(self, block: Block) -> Each:
        matches, factory = (), self._factory
        if block.each:
            with block.each.origin.locating_errors():
                selectors, calls = parse_chain(block.each.text)
                if calls:
                    raise ValueError('"each" takes only selectors. Put the steps under "then".')
                factory = self._factory.inner()
                matches = tuple(  # type: ignore[assignment]
                    tuple(self._factory.matches(text, factory) for text in alternatives)
                    for alternatives in selectors
                )
        inner = _FieldScope(block.fields, factory, self._reader, self._resources, self)
        return Each(matches, inner.fields())

    def _either(self, alternatives: list[str], languages: bool, is_verbatim: bool) -> Input:
        inputs = tuple(self._selector(text, languages, is_verbatim) for text in alternatives)
        return inputs[0] if len(inputs) == 1 else Either(inputs, all(i.is_text for i in inputs))

    def _selector(self, text: str, languages: bool, is_verbatim: bool) -> Input:
        function, bracket, _ = text.partition("(")
        is_general = bracket and (function in _GENERAL or self._is_dialect_selector(function))
        call = parse_call(text) if is_general else None
        if call is None and is_verbatim and self._resources.has_nulls:
            return verbatim.select_column(text, self._factory)
        if call is None and is_verbatim:
            return verbatim.select(text, self._factory, self._reader)
        if call is None:
            return self._factory.select(text, languages)
        if call.name == "pair":
            return _pair_selector(call, self._factory, self._resources.argument)
        if call.name in ("raw", "record"):
            return _record_selector(call, self._reader)
        arguments: list[Any] = [self._resources.argument(text) for text in call.arguments]
        if call.name == "value" and arguments and not call.keywords:
            return Constant(text, flatten(arguments), all(isinstance(a, str) for a in arguments))
        if len(arguments) != 1 or call.keywords:
            raise ValueError(f'{text} needs one argument: write {call.name}("…").')
        name = str(arguments[0])
        if call.name == "param":
            return Constant(text, self._resources.param(name))
        if call.name not in _GENERAL:
            return self._base_selector(call, name)
        if call.name == "meta":
            return _meta_selector(text, name)
        return self._template(text, name) if call.name == "template" else self._reference(name)

    def _is_dialect_selector(self, function: str) -> bool:
        """Tell whether a name is that of a dialect. Plugins are not looked for, as that is slow."""
        base = self._resources.base
        is_known = function in BUILT_IN_DIALECTS or (base is not None and function == base.dialect)
        return is_known and DIALECTS[function].has_selector

    def _base_selector(self, call: Call, field: str) -> RecordSelect:
        base = self._resources.base
        if base is None or base.dialect != call.name:
            wanted = DIALECTS[call.name].description
            raise ValueError(f"{call.text} needs {wanted} among the layers.")
        read = base.select(field)
        text = f"{call.name}({quoted(field)})"
        return RecordSelect(text, lambda record, _: read(record), is_text=False)

    def _reference(self, name: str) -> FieldValues:
        """Resolve a field's name, in this scope or else in an outer one."""
        scope: _FieldScope | None = self
        while scope:
            if name in scope._rules and not (scope._outer and name == list(scope._in_progress)[-1]):
                field = scope._field(name)
                list(scope._in_progress.values())[-1].append(field)
                return FieldValues(f'field("{name}")', field)
            scope = scope._outer
        if dropped := self._resources.dropped.get(name):
            needing = next(reversed(self._in_progress))
            raise dropped.origin.error(
                f'"{self._prefix}{needing}" needs "{name}". Drop that too, or write '
                f'replace.{name} = {{ from = "…", hidden = true }}.'
            )
        raise ValueError(f'no field "{name}".{suggest(name, self._field_names())}')

    def _field_names(self) -> list[str]:
        return [*self._rules, *(self._outer._field_names() if self._outer else ())]

    def _template(self, text: str, pattern: str) -> Template:
        """Bind a template, in which a name in braces is a parameter or else a field."""
        parts: list[Constant | FieldValues] = []
        for number, piece in enumerate(re.split(r"\{(\w+)\}", pattern)):
            if number % 2 == 0:
                parts.append(Constant(piece, [piece]))
            elif piece in self._resources.params:
                parts.append(Constant(piece, self._resources.param(piece)))
            else:
                parts.append(self._reference(piece))
        return Template(text, tuple(parts))


def _meta_selector(text: str, name: str) -> RecordSelect:
    if name not in _META:
        raise ValueError(f'meta has no "{name}".{suggest(name, _META)}')
    read = _META[name]
    return RecordSelect(text, lambda record, header: flatten(read(record, header)))


def _record_selector(call: Call, reader: RecordReader) -> RecordSelect:
    """Bind `record()`, the parsed record for a Python step, or `raw()`, its text."""
    if call.arguments or call.keywords:
        raise ValueError(f"{call.name}() takes no argument.")
    if call.name == "record":
        return RecordSelect(call.text, lambda record, _: [reader.body(record)], is_text=False)
    text_of = reader.raw()
    return RecordSelect(call.text, lambda record, _: flatten(text_of(record)))


def _pair_selector(call: Call, factory: SelectorFactory, value_of: Callable[[str], Any]) -> Select:
    """Bind `pair(name=creator, role=role)`: an object for each position in parallel lists."""
    selectors = dict(call.keywords)
    separator = str(value_of(selectors.pop("separator", '""')))
    if call.arguments or len(selectors) < 2:
        raise ValueError("pair needs named selectors, such as pair(name=creator, role=role).")
    columns = [factory.cells(text) for text in selectors.values()]

    def divide(cell: Any) -> list[Any]:
        return cell.split(separator) if separator and isinstance(cell, str) else [cell]

    def read(node: Any) -> list[Any]:
        lists = [[part for cell in column(node) for part in divide(cell)] for column in columns]
        rows = (zip(selectors, map(flatten, row), strict=True) for row in zip_longest(*lists))
        objects = ({name: values[0] for name, values in row if values} for row in rows)
        return list(filter(None, objects))

    return Select(call.text, read, is_text=False)
