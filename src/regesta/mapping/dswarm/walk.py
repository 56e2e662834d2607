"""One walk through a record, which hands each value to the inputs that wait for it.

What is still wanted at a node depends only on the names and the few attributes on the way there.
So each answer is worked out once and kept as a `_State`: for a MARC field, one look-up by its tag
replaces the filters of all mappings, and a field that nobody reads is not entered.
"""

from collections.abc import Callable, Iterable
from operator import attrgetter, itemgetter

from msgspec import Struct

from regesta.mapping.dswarm.filters import Condition, Test
from regesta.mapping.dswarm.paths import TYPE, VALUE, Names, Path, names_of, shared_depth, uri_of
from regesta.mapping.dswarm.tree import Node, local_name, members, values_at
from regesta.mapping.values import one_line
from regesta.model.output_model import split_uri

Receive = Callable[[str], object]

_MOST_KEPT = 5000  # answers in one table; data may use its own values as names
_ORDER = itemgetter(0)


class _Watcher(Struct, frozen=True, eq=False):
    order: int
    path: Path
    tests: tuple[tuple[int, Names, Test], ...]  # the depth of a node, and a path from there
    receive: Receive


class Walk:
    """At the same moment, watchers are served in the order of their numbers."""

    def __init__(self) -> None:
        self._watchers: list[_Watcher] = []
        self._waiting: list[list[tuple[int, Receive, str]]] = [[]]  # for the end of each open node
        self._states: dict[tuple[int, tuple[_Watcher, ...], frozenset[Names]], _State] = {}
        self._start: _State | None = None

    def watch(
        self, order: int, path: Path, receive: Receive, conditions: Iterable[Condition] = ()
    ) -> None:
        """Have the values at a path sent to `receive`. A node counts as "", when it ends."""
        depths = ((shared_depth(path, each.path), each) for each in conditions)
        tests = tuple((depth, names_of(each.path[depth:]), each.holds) for depth, each in depths)
        self._watchers.append(_Watcher(order, path, tests, receive))
        self._waiting += [[] for _ in range(len(path) + 1 - len(self._waiting))]

    def held_back(self, order: int, node: Path, receive: Receive) -> Receive:
        """A receiver that passes its values on when `node` ends."""
        self._waiting += [[] for _ in range(len(node) + 1 - len(self._waiting))]
        wait = self._waiting[len(node)].append
        return lambda value: wait((order, receive, value))

    def run(self, root: Node) -> None:
        if self._start is None:
            self._start = self.state(0, sorted(self._watchers, key=attrgetter("order")))
        for waiting in self._waiting:
            waiting.clear()
        if self._start and (state := self._start.judged(root)):
            _visit(root, state)

    def state(
        self, depth: int, watchers: Iterable[_Watcher], settled: frozenset[Names] = frozenset()
    ) -> "_State | None":
        """None if nothing is wanted. `settled` has the paths whose tests are done at this node."""
        key = depth, tuple(watchers), settled
        if key not in self._states and key[1]:
            if len(self._states) >= _MOST_KEPT:
                self._states.clear()
            self._states[key] = _State(self, *key, self._waiting[depth])
        return self._states.get(key)


def _visit(node: Node, state: "_State") -> None:
    if state.reads_one_child and not isinstance(node, dict):
        _visit_children(node, state)
    elif state.going_on:
        for name, member in members(node):
            if inner := state.member(name, member):
                if type(member) is str:
                    for receive in inner.receivers:
                        receive(member)
                elif inner := inner.judged(member):
                    _visit(member, inner)
    if state.waiting or state.at_end:
        _end(state)


def _end(state: "_State") -> None:
    due = state.waiting + state.at_end
    state.waiting.clear()
    if len(due) > 1:
        due.sort(key=_ORDER)
    for _, receive, value in due:
        receive(value)


def _visit_children(element: Node, state: "_State") -> None:
    """The hot loop: what `_visit` does, for XML of which only one kind of child is read."""
    by_name = state.by_name
    for child in element[:]:
        tag = child.tag
        inner = by_name[tag] if tag in by_name else state.member(tag, child)
        if inner is not None and inner.attribute:
            inner = inner.by_attribute.get(child.get(inner.attribute), inner)
        if inner is None or (inner.tests and (inner := inner.judged(child)) is None):
            continue
        if inner.reads_one_child:
            _visit_children(child, inner)
        elif not inner.text_receivers or len(child):
            _visit(child, inner)
            continue
        elif text := one_line(child.text):
            for receive in inner.text_receivers:
                receive(text)
        if inner.waiting or inner.at_end:
            _end(inner)


class _State:
    """The watchers whose paths lead to a node, less those whose conditions have failed."""

    def __init__(
        self,
        walk: Walk,
        depth: int,
        watchers: tuple[_Watcher, ...],
        settled: frozenset[Names],
        waiting: list[tuple[int, Receive, str]],
    ) -> None:
        self._walk = walk
        self._depth = depth
        self._watchers = watchers
        self._settled = settled
        self.waiting = waiting
        self.receivers = [each.receive for each in watchers if len(each.path) == depth]
        self.at_end = [(w.order, w.receive, "") for w in watchers if len(w.path) == depth]
        self.going_on = [each for each in watchers if len(each.path) > depth]
        self.tests = [
            (each, names, test)
            for each in watchers
            for at, names, test in each.tests
            if at == depth and names not in settled
        ]
        self.by_name: dict[str, _State | None] = {}
        self.by_attribute: dict[str, _State | None] = {}
        # Short cuts for XML: the one attribute that is tested, and the one name that is read.
        tested = {names for _, names, _ in self.tests if len(names) == 1} - {(VALUE,), (TYPE,)}
        self.attribute = max(tested, key=self._times_tested)[0] if tested else None
        read = {each.path[depth].name for each in self.going_on}
        ending = [each for each in self.going_on if len(each.path) == depth + 1]
        self.reads_one_child = len(read) == 1 and not ending
        self.text_receivers = [each.receive for each in ending] if read == {VALUE} else []

    def member(self, name: str, member: str | Node) -> "_State | None":
        """The state for a member of this node.

        A name in a namespace must have the step's URI, so that dcterms:title is no dc:title. Only
        where the step's namespace is unknown, as the ones made up by d:swarm are, the name will do.
        """
        if name in self.by_name:
            return self.by_name[name]
        local = local_name(name)
        named = [each for each in self.going_on if each.path[self._depth].name == local]
        uri = None if local == name else uri_of(name[1:].rpartition("}")[0], local)
        others = {each.path[self._depth].uri for each in named} - {uri} if uri else set()
        if others and hasattr(member, "nsmap"):
            known = {split_uri(uri_of(each, local))[0] for each in member.nsmap.values()}
            wrong = {other for other in others if split_uri(other)[0] in known}
            named = [each for each in named if each.path[self._depth].uri not in wrong]
        state = self._walk.state(self._depth + 1, named)
        if not others and len(self.by_name) < _MOST_KEPT:
            self.by_name[name] = state
        return state

    def judged(self, node: Node) -> "_State | None":
        """The state that remains once the conditions on this node have been tested."""
        if not self.tests:
            return self
        value = None if isinstance(node, dict) or not self.attribute else node.get(self.attribute)
        if value is None:
            tested = {names for _, names, _ in self.tests}
            return self._after({names: list(values_at(node, names)) for names in tested})
        if value not in self.by_attribute:
            if len(self.by_attribute) >= _MOST_KEPT:
                self.by_attribute.clear()
            self.by_attribute[value] = self._after({(self.attribute or "",): [value] * bool(value)})
        state = self.by_attribute[value]
        return state and state.judged(node)

    def _after(self, values: dict[Names, list[str]]) -> "_State | None":
        failed = {
            watcher
            for watcher, names, test in self.tests
            if names in values and not any(map(test, values[names]))
        }
        left = (each for each in self._watchers if each not in failed)
        return self._walk.state(self._depth, left, self._settled.union(values))

    def _times_tested(self, names: Names) -> tuple[int, Names]:
        return sum(tested == names for _, tested, _ in self.tests), names
