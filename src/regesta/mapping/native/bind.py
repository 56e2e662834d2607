"""Turns written rules into a `Program`. Every mistake is found here, before a record is read."""

import re
from typing import Any

from regesta.errors import suggest
from regesta.mapping.native import verbatim
from regesta.mapping.native.program import (
    Chain,
    Constant,
    Each,
    Either,
    Field,
    FieldValues,
    Input,
    Program,
    Skip,
    Step,
    Template,
)
from regesta.mapping.native.resources import Resources
from regesta.mapping.native.rules import Block, Rule, Rules, Written
from regesta.mapping.native.selectors import general
from regesta.mapping.native.selectors.reader import Nodes, Reader
from regesta.mapping.native.steps import keeping_language
from regesta.mapping.native.syntax import Call, parse_call, parse_chain, parse_steps
from regesta.mapping.values import spread

_GENERAL = ("field", "value", "param", "template", "meta", "pair", "raw", "record", "dswarm")


def bind(rules: Rules, reader: Reader, resources: Resources) -> Program:
    scope = _Scope(rules.fields, reader.root, reader, resources)
    fields = scope.fields()
    return Program(fields, tuple(scope.skip(*skip) for skip in rules.skips.items()))


class _Scope:
    """The fields of the document, or of one kind of object within it."""

    def __init__(
        self,
        rules: dict[str, Rule],
        nodes: Nodes,
        reader: Reader,
        resources: Resources,
        outer: "_Scope | None" = None,
    ) -> None:
        self._rules = rules
        self._nodes = nodes
        self._reader = reader
        self._resources = resources
        self._outer = outer
        self._prefix: str = f"{outer._prefix}{list(outer._open)[-1]}." if outer else ""
        self._bound: dict[str, Field] = {}
        self._open: dict[str, list[Field]] = {}  # what is being bound, with the fields it needs

    def fields(self) -> tuple[Field, ...]:
        return tuple(map(self._field, self._rules))

    def skip(self, name: str, conditions: tuple[Written, ...]) -> Skip:
        self._open[f"skip.{name}"] = []
        chains = tuple(map(self._chain, conditions))
        return Skip(name, chains, tuple(self._open.popitem()[1]))

    def _field(self, name: str) -> Field:
        if name in self._open:
            circle = " → ".join([*list(self._open)[list(self._open).index(name) :], name])
            raise ValueError(f"these fields need each other: {circle}.")
        if name not in self._bound:
            rule = self._rules[name]
            self._open[name] = []
            chains = tuple(map(self._field_chain, rule.blocks))
            is_verbatim = self._resources.is_verbatim(rule.blocks[0])
            needs_no_id = is_verbatim and self._resources.base is not None  # as in d:swarm
            is_id = name == "id" and self._outer is None and not needs_no_id
            if is_id:
                chains = tuple(Chain(c.origin, (c,), (general.AS_TEXT,)) for c in chains)
            self._bound[name] = Field(
                name,
                self._prefix + name,
                chains,
                needs=tuple(self._open.pop(name)),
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

    def _chain(self, source: Written | Block, languages: bool = False) -> Chain:
        if isinstance(source, Block):
            return self._block(source, languages)
        with source.origin.blamed():
            selectors, calls = parse_chain(source.text)
            steps, languages = self._steps(calls, source, languages)
            is_verbatim = self._resources.is_verbatim(source)
            inputs = tuple(self._either(each, languages, is_verbatim) for each in selectors)
        return Chain(source.origin, inputs, steps)

    def _block(self, block: Block, languages: bool) -> Chain:
        steps: tuple[Step, ...] = ()
        if block.then:
            with block.then.origin.blamed():
                steps, languages = self._steps(parse_steps(block.then.text), block.then, languages)
        chains = tuple(self._chain(source, languages) for source in block.sources)
        if len(chains) == 1 and not (steps or block.when or block.unless):
            return chains[0]
        when, unless = tuple(map(self._chain, block.when)), tuple(map(self._chain, block.unless))
        return Chain(block.origin, chains or (self._each(block),), steps, when, unless)

    def _steps(
        self, calls: list[Call], source: Written, languages: bool
    ) -> tuple[tuple[Step, ...], bool]:
        """The steps, and whether their input must carry its language."""
        steps: list[Step] = []
        for step in reversed([self._resources.step(call, source) for call in calls]):
            languages = languages or step.traits.languages
            steps.insert(0, keeping_language(step) if languages else step)
        return tuple(steps), languages

    def _each(self, block: Block) -> Each:
        matches, nodes = (), self._nodes
        if block.each:
            with block.each.origin.blamed():
                selectors, calls = parse_chain(block.each.text)
                if calls:
                    raise ValueError('"each" takes only selectors. Put the steps under "then".')
                nodes = self._nodes.inner()
                matches = tuple(  # type: ignore[assignment]
                    tuple(self._nodes.matches(text, nodes) for text in alternatives)
                    for alternatives in selectors
                )
        inner = _Scope(block.fields, nodes, self._reader, self._resources, self)
        return Each(matches, inner.fields())

    def _either(self, alternatives: list[str], languages: bool, is_verbatim: bool) -> Input:
        inputs = tuple(self._selector(text, languages, is_verbatim) for text in alternatives)
        return inputs[0] if len(inputs) == 1 else Either(inputs, all(i.is_text for i in inputs))

    def _selector(self, text: str, languages: bool, is_verbatim: bool) -> Input:
        call = parse_call(text) if text.startswith(tuple(f"{n}(" for n in _GENERAL)) else None
        if call is None and is_verbatim and self._resources.has_nulls:
            return verbatim.select_column(text, self._nodes)
        if call is None and is_verbatim:
            return verbatim.select(text, self._nodes, self._reader)
        if call is None:
            return self._nodes.select(text, languages)
        if call.name == "pair":
            return general.pair(call, self._nodes, self._resources.argument)
        if call.name in ("raw", "record"):
            return general.whole_record(call, self._reader)
        arguments: list[Any] = [self._resources.argument(text) for text in call.arguments]
        if call.name == "value" and arguments and not call.keywords:
            return Constant(text, spread(arguments), all(isinstance(a, str) for a in arguments))
        if len(arguments) != 1 or call.keywords:
            raise ValueError(f'{text} needs one argument: write {call.name}("…").')
        name = str(arguments[0])
        if call.name == "param":
            return Constant(text, self._resources.param(name))
        if call.name == "dswarm":
            if self._resources.base is None:
                raise ValueError(f"{text} needs a d:swarm project among the layers.")
            return self._resources.base.select(name)
        if call.name == "meta":
            return general.meta(text, name)
        return self._template(text, name) if call.name == "template" else self._reference(name)

    def _reference(self, name: str) -> FieldValues:
        """A field beside this one, or else one further out."""
        scope: _Scope | None = self
        while scope:
            if name in scope._rules and not (scope._outer and name == list(scope._open)[-1]):
                field = scope._field(name)
                list(scope._open.values())[-1].append(field)
                return FieldValues(f'field("{name}")', field)
            scope = scope._outer
        if drop := self._resources.dropped.get(name):
            user = next(reversed(self._open))
            raise drop.origin.error(
                f'"{self._prefix}{user}" needs "{name}". Drop that too, or write '
                f'replace.{name} = {{ from = "…", hidden = true }}.'
            )
        raise ValueError(f'no field "{name}".{suggest(name, self._field_names())}')

    def _field_names(self) -> list[str]:
        return [*self._rules, *(self._outer._field_names() if self._outer else ())]

    def _template(self, text: str, pattern: str) -> Template:
        """A name in braces is a parameter, or else a field."""
        parts: list[Constant | FieldValues] = []
        for number, piece in enumerate(re.split(r"\{(\w+)\}", pattern)):
            if number % 2 == 0:
                parts.append(Constant(piece, [piece]))
            elif piece in self._resources.params:
                parts.append(Constant(piece, self._resources.param(piece)))
            else:
                parts.append(self._reference(piece))
        return Template(text, tuple(parts))
