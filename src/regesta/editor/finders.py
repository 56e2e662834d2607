"""Finding the nodes behind a selector's values, since a trace holds no places.

In MARC, the selector is put to each field again. Elsewhere, of the nodes that have the value, those
are taken whose path the selector spells best.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct

from regesta.editor.tree import Node
from regesta.formats.marc.answering import passes, take
from regesta.formats.marc.record import LEADER_TAG, ControlField, Field, MarcRecord
from regesta.formats.marc.selector import Selector
from regesta.mapping.native.selectors.marc import parse_selector
from regesta.mapping.native.selectors.paths import expand
from regesta.mapping.native.syntax import parse_chain

_PREDICATE = re.compile(r"\[[^\[\]]*\]")


class Read(Struct):
    """A value as a selector gave it, and the places of its nodes."""

    value: str
    nodes: list[int]


class Finder:
    def __init__(self, nodes: Sequence[Node], paths: dict[str, str]) -> None:
        self._nodes, self._paths = nodes, paths
        self._by_value = defaultdict(list)
        for at, node in enumerate(nodes):
            self._by_value[node.value].append(at)
        self._by_value.pop("", None)

    def reads(self, selector: str, each: str, values: Collection[str]) -> Iterator[Read]:
        for value in values:
            places = self._by_value.get(value.strip(), [])
            if len(places) > 1:
                path = f"{each} {selector}"
                with suppress(ValueError):
                    path = expand(path, self._paths)
                fits = {at: _fit(self._nodes[at].selector, path) for at in places}
                best = max(fits.values())
                places = [at for at in places if fits[at] == best]
            if places:
                yield Read(value, places)


def _fit(own_path: str, selector: str) -> tuple[bool, int]:
    """Whether the selector spells all of a node's path, and how many of its last steps."""
    steps, named = _names(own_path), _names(selector)
    spelt = len(list(takewhile(named.__contains__, reversed(steps))))
    return spelt == len(steps) and not re.search(r"//|\.\.\w", selector), spelt


@lru_cache(1024)
def _names(path: str) -> list[str]:
    while (bare := _PREDICATE.sub("", path)) != path:
        path = bare
    return re.findall(r"@?[\w-]+(?![\w:-])", path)


class MarcFinder(Finder):
    def __init__(self, nodes: Sequence[Node], marc: MarcRecord | None) -> None:
        super().__init__(nodes, {})
        self._marc = marc or MarcRecord("", [])
        heads = [at for at, node in enumerate(nodes) if node.selector and not node.depth]
        fields = (ControlField(LEADER_TAG, self._marc.leader), *self._marc.fields)
        ends = [*heads[1:], len(nodes)]
        self._fields = list(zip(fields, map(range, heads, ends), strict=False))

    def reads(self, selector: str, each: str, values: Collection[str]) -> Iterator[Read]:
        try:
            asked, matches = _parsed(selector, each)
        except ValueError:  # `meta`, or a d:swarm project's path
            yield from super().reads(selector, "", values)
            return
        for match in matches:
            for field, places in self._fields:
                if field.tag in match.tags and passes(field, match.tests):
                    given = (it for it in take(asked, field, self._marc) if it in values)
                    yield from (Read(it, self._giving(it, asked, field, places)) for it in given)

    def _giving(self, value: str, asked: Selector, field: Field, places: range) -> list[int]:
        """The field's own node stands for what no node within it holds."""
        inner = [(at, self._nodes[at]) for at in places[1:]]
        if isinstance(field, ControlField):
            inner = [(at, it) for at, it in inner if asked.take == "span" and it.value == value]
            inner = [(at, it) for at, it in inner if it.label[1:].split("-")[0] == str(asked.start)]
        elif asked.take == "subfields":
            inner = [(at, it) for at, it in inner if it.label[1:] == asked.codes]
            inner = [(at, it) for at, it in inner if it.value == value] or inner
        elif asked.take != "joined":
            inner = []
        elif asked.codes:
            inner = [(at, it) for at, it in inner if it.label[1:] in asked.codes]
        return [at for at, _ in inner] or [places[0]]


def _parsed(selector: str, each: str) -> tuple[Selector, list[Selector]]:
    """The selector, and those for the fields that it is put to."""
    with suppress(ValueError):
        if each:
            matches = [parse_selector(it) for group in parse_chain(each)[0] for it in group]
            return parse_selector(selector, within_field=True), matches
    return parse_selector(selector), [parse_selector(selector)]
