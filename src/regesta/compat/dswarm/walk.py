"""One walk through a record, which hands each value to the inputs that wait for it.

What is still wanted at a node depends only on the names and the few attributes on the way there.
So each answer is worked out once and kept as a `_State`: for a MARC field, one look-up by its tag
replaces the filters of all mappings, and a field that nobody reads is not entered.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from operator import attrgetter

from msgspec import Struct

from regesta.compat.dswarm.filters import FilterCondition, Test
from regesta.compat.dswarm.tree import (
    TYPE,
    VALUE,
    AttributePath,
    Node,
    is_in_other_namespace,
    leads_to,
    local_name,
    members,
    names_of,
    shared_depth,
    values_at,
)
from regesta.mapping.values import one_line

Receive = Callable[[str], object]

_MOST_KEPT = 5000  # answers in one table; data may use its own values as names


class _Watcher(Struct, frozen=True, eq=False):
    order: int
    path: AttributePath
    tests: tuple[tuple[int, AttributePath, Test], ...]  # the depth of a node, and a path from there
    receive: Receive
    held_until: int | None  # the depth of the node for whose end its values wait
    held: list[str] = []

    @property
    def take(self) -> Receive:
        return self.receive if self.held_until is None else self.held.append


class TreeWalk:
    """At the same moment, watchers are served in the order of their numbers."""

    def __init__(self) -> None:
        self._watchers: list[_Watcher] = []
        self._states: dict[tuple[int, tuple[_Watcher, ...], frozenset[AttributePath]], _State] = {}
        self._start: _State | None = None

    def watch(
        self,
        order: int,
        path: AttributePath,
        receive: Receive,
        conditions: Iterable[FilterCondition] = (),
        held_until: AttributePath | None = None,
    ) -> None:
        """Have the values at a path sent to `receive`, at once or when the node `held_until` ends.

        A node counts as "", when it ends.
        """
        depths = ((shared_depth(path, each.path), each) for each in conditions)
        tests = tuple((depth, each.path[depth:], each.holds) for depth, each in depths)
        until = None if held_until is None else len(held_until)
        self._watchers.append(_Watcher(order, path, tests, receive, until))

    def run(self, root: Node) -> None:
        if self._start is None:
            self._start = self.state(0, sorted(self._watchers, key=attrgetter("order")))
        try:
            if self._start and (state := self._start.judged(root)):
                _visit(root, state)
        except BaseException:
            for watcher in self._watchers:  # or the next record would get this one's values
                watcher.held.clear()
            raise

    def state(
        self,
        depth: int,
        watchers: Iterable[_Watcher],
        settled: frozenset[AttributePath] = frozenset(),
    ) -> "_State | None":
        """None if nothing is wanted. `settled` has the paths whose tests are done at this node."""
        key = depth, tuple(watchers), settled
        if key not in self._states and key[1]:
            if len(self._states) >= _MOST_KEPT:
                self._states.clear()
            self._states[key] = _State(self, *key)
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
    _end(state)


def _end(state: "_State") -> None:
    for held, receive in state.at_end:
        if held is None:
            receive("")
        elif held:
            for value in held:
                receive(value)
            held.clear()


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
        if inner.at_end:
            _end(inner)


class _State:
    """The watchers whose paths lead to a node, less those whose conditions have failed."""

    def __init__(
        self,
        walk: TreeWalk,
        depth: int,
        watchers: tuple[_Watcher, ...],
        settled: frozenset[AttributePath],
    ) -> None:
        self._walk = walk
        self._depth = depth
        self._watchers = watchers
        self._settled = settled
        self.receivers = [each.take for each in watchers if len(each.path) == depth]
        self.at_end = [
            (None, each.take) if len(each.path) == depth else (each.held, each.receive)
            for each in watchers
            if depth in (len(each.path), each.held_until)
        ]
        self.going_on = [each for each in watchers if len(each.path) > depth]
        self.tests = [
            (each, path, test)
            for each in watchers
            for at, path, test in each.tests
            if at == depth and path not in settled
        ]
        self.by_name: dict[str, _State | None] = {}
        self.by_attribute: dict[str, _State | None] = {}
        # Short cuts for XML: the attribute that is tested most, and the one name that is read.
        tested = Counter(path[0].name for _, path, _ in self.tests if len(path) == 1)
        del tested[VALUE], tested[TYPE]
        self.attribute = max(tested, key=tested.__getitem__, default="")
        read = {each.path[depth].name for each in self.going_on}
        ending = [each for each in self.going_on if len(each.path) == depth + 1]
        self.reads_one_child = len(read) == 1 and not ending
        self.text_receivers = [each.take for each in ending] if read == {VALUE} else []

    def member(self, name: str, member: str | Node) -> "_State | None":
        """The state for a member of this node."""
        if name in self.by_name:
            return self.by_name[name]
        local, depth = local_name(name), self._depth
        named = [each for each in self.going_on if each.path[depth].name == local]
        meant = (each for each in named if leads_to(each.path[depth], name, member))
        state = self._walk.state(depth + 1, meant)
        is_certain = not any(is_in_other_namespace(each.path[depth], name) for each in named)
        if is_certain and len(self.by_name) < _MOST_KEPT:
            self.by_name[name] = state
        return state

    def judged(self, node: Node) -> "_State | None":
        """The state that remains once the conditions on this node have been tested."""
        if not self.tests:
            return self
        value = None if isinstance(node, dict) or not self.attribute else node.get(self.attribute)
        if value is None:
            tested = {path for _, path, _ in self.tests}
            return self._after({path: list(values_at(node, path)) for path in tested})
        if value not in self.by_attribute:
            if len(self.by_attribute) >= _MOST_KEPT:
                self.by_attribute.clear()
            tested = {path for _, path, _ in self.tests if names_of(path) == (self.attribute,)}
            self.by_attribute[value] = self._after(dict.fromkeys(tested, [value] * bool(value)))
        state = self.by_attribute[value]
        return state and state.judged(node)

    def _after(self, values: dict[AttributePath, list[str]]) -> "_State | None":
        failed = {
            watcher
            for watcher, path, test in self.tests
            if path in values and not any(map(test, values[path]))
        }
        left = (each for each in self._watchers if each not in failed)
        return self._walk.state(self._depth, left, self._settled.union(values))
