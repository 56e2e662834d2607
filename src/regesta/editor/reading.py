"""Which nodes of the source tree each rule took its values from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from regesta.editor.finders import Finder, MarcFinder, Read
from regesta.editor.tree import Node
from regesta.formats.format import FORMATS, parse
from regesta.inspect.lineage import LineageInput, inputs_by_rule
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage
from regesta.mapping.values import as_text
from regesta.model.record import Record

_NOT_FROM_NODES = ("value(", "param(", "field(", "template(", "marcxml(", "raw(", "record(")


def nodes_read(
    rules: list[RuleTrace], record: Record, nodes: Sequence[Node], paths: dict[str, str]
) -> dict[str, list[Read]]:
    """By rule."""
    is_marc = FORMATS[record.context.format].family == "marc"
    finder = MarcFinder(nodes, parse(record).body) if is_marc else Finder(nodes, paths)
    found: dict[str, list[Read]] = {}
    for name, inputs in inputs_by_rule(rules).items():
        found[name] = [
            read
            for source, each in _selections(inputs, _each_around(name, rules))
            for read in finder.reads(source.selector, each, dict.fromkeys(_texts(source.values)))
        ]
    return found


def _each_around(name: str, rules: list[RuleTrace]) -> str:
    """For a rule such as "images.url", what its objects are made from."""
    if "." not in name:
        return ""
    outer = name.rpartition(".")[0]
    chains = (chain for rule in rules if rule.name == outer for chain in rule.chains)
    return ", ".join(_eaches(name, chains))


def _eaches(name: str, runs: Iterable[ChainTrace | Stage]) -> Iterator[str]:
    for run in runs:
        if isinstance(run, ChainTrace):
            yield from _eaches(name, run.inputs)
        elif name in run.fields and run.text:
            yield run.text


def _selections(inputs: Iterable[LineageInput], each: str) -> Iterator[tuple[LineageInput, str]]:
    """With the `each` that they stand within."""
    for source in inputs:
        is_general = source.selector.startswith(_NOT_FROM_NODES)
        if source.inputs:
            yield from _selections(source.inputs, each if is_general else source.selector)
        elif not is_general:
            yield source, each


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield as_text(value)
