"""The walk through a record's tree, which hands each value to the inputs that watch its path.

Which watchers are left at a node depends only on the names and on a few attributes along the way.
So that is worked out once and cached as a `_NodeState`. For a MARC field, one look-up by its tag
replaces the filters of all rules, and a field that no rule reads is not entered.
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

_CACHE_SIZE = 5000  # entries in one cache, which data that uses values as names would fill


class _Watcher(Struct, frozen=True, eq=False):
    """A receiver for the values at one path, with the tests that nodes on the way must pass."""

    order: int
    path: AttributePath
    tests: tuple[tuple[int, AttributePath, Test], ...]  # the depth of a node, and a path from there
    receive: Receive
    buffered_until: int | None  # the depth of the node for whose end its values wait
    buffer: list[str] = []

    @property
    def accept(self) -> Receive:
        return self.receive if self.buffered_until is None else self.buffer.append


class TreeWalk:
    """Walks through records for all watchers. Those of one value are served by their `order`."""

    def __init__(self) -> None:
        self._watchers: list[_Watcher] = []
        self._states: dict[
            tuple[int, tuple[_Watcher, ...], frozenset[AttributePath]], _NodeState
        ] = {}
        self._start: _NodeState | None = None

    def watch(
        self,
        order: int,
        path: AttributePath,
        receive: Receive,
        conditions: Iterable[FilterCondition] = (),
        buffered_until: AttributePath | None = None,
    ) -> None:
        """Send the values at a path to `receive`, at once or when the node `buffered_until` ends.

        If the path leads to a node, `receive` gets "" when that node ends.
        """
        depths = ((shared_depth(path, each.path), each) for each in conditions)
        tests = tuple((depth, each.path[depth:], each.holds) for depth, each in depths)
        until = None if buffered_until is None else len(buffered_until)
        self._watchers.append(_Watcher(order, path, tests, receive, until))

    def run(self, root: Node) -> None:
        if self._start is None:
            self._start = self.state(0, sorted(self._watchers, key=attrgetter("order")))
        try:
            if self._start and (state := self._start.filtered(root)):
                _visit(root, state)
        except BaseException:
            for watcher in self._watchers:  # or the next record would get this one's values
                watcher.buffer.clear()
            raise

    def state(
        self,
        depth: int,
        watchers: Iterable[_Watcher],
        settled: frozenset[AttributePath] = frozenset(),
    ) -> "_NodeState | None":
        """Return the state for these watchers, or None if there are none.

        `settled` has the paths whose tests are done at this node.
        """
        key = depth, tuple(watchers), settled
        if key not in self._states and key[1]:
            if len(self._states) >= _CACHE_SIZE:
                self._states.clear()
            self._states[key] = _NodeState(self, *key)
        return self._states.get(key)


def _visit(node: Node, state: "_NodeState") -> None:
    if state.reads_one_child and not isinstance(node, dict):
        _visit_children(node, state)
    elif state.deeper:
        for name, member in members(node):
            if inner := state.member(name, member):
                if type(member) is str:
                    for receive in inner.receivers:
                        receive(member)
                elif inner := inner.filtered(member):
                    _visit(member, inner)
    _end(state)


def _end(state: "_NodeState") -> None:
    for buffer, receive in state.at_end:
        if buffer is None:
            receive("")
        elif buffer:
            for value in buffer:
                receive(value)
            buffer.clear()


def _visit_children(element: Node, state: "_NodeState") -> None:
    """The hot loop: a faster `_visit` for an XML element of which one kind of child is read."""
    by_name = state.by_name
    for child in element[:]:
        tag = child.tag
        inner = by_name[tag] if tag in by_name else state.member(tag, child)
        if inner is not None and inner.attribute:
            inner = inner.by_attribute.get(child.get(inner.attribute), inner)
        if inner is None or (inner.tests and (inner := inner.filtered(child)) is None):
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


class _NodeState:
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
        self.receivers = [each.accept for each in watchers if len(each.path) == depth]
        self.at_end = [
            (None, each.accept) if len(each.path) == depth else (each.buffer, each.receive)
            for each in watchers
            if depth in (len(each.path), each.buffered_until)
        ]
        self.deeper = [each for each in watchers if len(each.path) > depth]
        self.tests = [
            (each, path, test)
            for each in watchers
            for at, path, test in each.tests
            if at == depth and path not in settled
        ]
        self.by_name: dict[str, _NodeState | None] = {}
        self.by_attribute: dict[str, _NodeState | None] = {}
        # Shortcuts for XML: the attribute that is tested most, and the one name that is read.
        tested = Counter(path[0].name for _, path, _ in self.tests if len(path) == 1)
        del tested[VALUE], tested[TYPE]
        self.attribute = max(tested, key=tested.__getitem__, default="")
        read = {each.path[depth].name for each in self.deeper}
        ending = [each for each in self.deeper if len(each.path) == depth + 1]
        self.reads_one_child = len(read) == 1 and not ending
        self.text_receivers = [each.accept for each in ending] if read == {VALUE} else []

    def member(self, name: str, member: str | Node) -> "_NodeState | None":
        """Return the state for a member of this node."""
        if name in self.by_name:
            return self.by_name[name]
        local, depth = local_name(name), self._depth
        named = [each for each in self.deeper if each.path[depth].name == local]
        matching = (each for each in named if leads_to(each.path[depth], name, member))
        state = self._walk.state(depth + 1, matching)
        is_certain = not any(is_in_other_namespace(each.path[depth], name) for each in named)
        if is_certain and len(self.by_name) < _CACHE_SIZE:
            self.by_name[name] = state
        return state

    def filtered(self, node: Node) -> "_NodeState | None":
        """Test the conditions on this node, and return the state of the watchers that remain."""
        if not self.tests:
            return self
        value = None if isinstance(node, dict) or not self.attribute else node.get(self.attribute)
        if value is None:
            tested = {path for _, path, _ in self.tests}
            return self._without_failed({path: list(values_at(node, path)) for path in tested})
        if value not in self.by_attribute:
            if len(self.by_attribute) >= _CACHE_SIZE:
                self.by_attribute.clear()
            tested = {path for _, path, _ in self.tests if names_of(path) == (self.attribute,)}
            self.by_attribute[value] = self._without_failed(
                dict.fromkeys(tested, [value] * bool(value))
            )
        state = self.by_attribute[value]
        return state and state.filtered(node)

    def _without_failed(self, values: dict[AttributePath, list[str]]) -> "_NodeState | None":
        failed = {
            watcher
            for watcher, path, test in self.tests
            if path in values and not any(map(test, values[path]))
        }
        left = (each for each in self._watchers if each not in failed)
        return self._walk.state(self._depth, left, self._settled.union(values))
