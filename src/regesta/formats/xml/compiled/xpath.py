"""Parses the subset of XPath that the compiled tree can evaluate.

The text has passed libxml2's own compiler, so what does not fit here is valid, but rare.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

ResultType = Literal["nodes", "text", "number", "truth"]

_NAME = r"[^\W\d][\w.\-]*"
_TOKEN = re.compile(rf""""[^"]*"|'[^']*'|::|//|\.\.|[!<>]=|{_NAME}(?::(?:{_NAME}|\*))?|[0-9]+|\S""")
_XML = "http://www.w3.org/XML/1998/namespace"
_NODE_TESTS = ("node", "text")
_AXES = (
    *("ancestor", "ancestor-or-self", "attribute", "child", "descendant", "descendant-or-self"),
    *("following-sibling", "parent", "preceding-sibling", "self"),
)
# What each gives, and how many arguments it may have.
_FUNCTIONS: dict[str, tuple[ResultType, range]] = {
    **dict.fromkeys(("boolean", "not"), ("truth", range(1, 2))),
    **dict.fromkeys(("contains", "starts-with"), ("truth", range(2, 3))),
    **dict.fromkeys(("local-name", "normalize-space", "string"), ("text", range(2))),
    **dict.fromkeys(("substring-after", "substring-before"), ("text", range(2, 3))),
    **dict.fromkeys(("last", "position"), ("number", range(1))),
    "concat": ("text", range(2, 100)),
    "count": ("number", range(1, 2)),
    "string-length": ("number", range(2)),
    "translate": ("text", range(3, 4)),
}


class XPathTerm(Struct, frozen=True):
    """A node of an XPath expression's syntax tree."""

    operation: str  # an axis, a function, an operator, "path", "filter" or "literal"
    result_type: ResultType
    parts: tuple["XPathTerm", ...] = ()  # operands, arguments, steps, or a step's predicates
    literal: str = ""
    test: str = "node"  # of a step: "node", "text" or "name"
    namespace: str | None = None  # None matches any, here and below
    local: str | None = None


_SELF = XPathTerm("self", "nodes")
_FIRST = XPathTerm("literal", "number", literal="1")
_ALL_BELOW = XPathTerm("descendant-or-self", "nodes")


class _Unsupported(Exception):
    pass


def parse_xpath(path: str, prefixes: Mapping[str, str]) -> XPathTerm | None:
    """Return the syntax tree of `path`, or None if only libxml2 can evaluate it."""
    parser = _Parser(path, {"": "", "xml": _XML, **prefixes})
    try:
        term = parser.expression()
        parser.expect("")
    except (_Unsupported, RecursionError):
        return None
    return term


class _Parser:
    def __init__(self, path: str, prefixes: Mapping[str, str]) -> None:
        self._tokens = ["", "", *reversed(_TOKEN.findall(path))]
        self._prefixes = prefixes

    def expression(self) -> XPathTerm:
        return self._joined("or", "truth", lambda: self._joined("and", "truth", self._comparison))

    def expect(self, token: str) -> None:
        _require(bool(self._tokens) and self._tokens.pop() == token)

    def _accept(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def _joined(
        self, operator: str, result_type: ResultType, operand: Callable[[], XPathTerm]
    ) -> XPathTerm:
        parts = [operand()]
        while self._accept(operator):
            parts.append(operand())
        if len(parts) == 1:
            return parts[0]
        _require(result_type != "nodes" or all(part.result_type == "nodes" for part in parts))
        return XPathTerm(
            operator, result_type, tuple(parts if result_type == "nodes" else map(_as_truth, parts))
        )

    def _comparison(self) -> XPathTerm:
        left = self._joined("|", "nodes", self._path)
        if not (operator := self._accept("=", "!=", "<", "<=", ">", ">=")):
            return left
        right = self._joined("|", "nodes", self._path)
        kinds = {left.result_type, right.result_type}
        _require(kinds == {"number"} or (kinds <= {"nodes", "text"} and operator in ("=", "!=")))
        return XPathTerm(operator, "truth", (left, right))

    def _path(self) -> XPathTerm:
        start = self._filtered()
        steps = [start or self._step()]
        while separator := self._accept("/", "//"):
            _require(steps[0].result_type == "nodes")
            step = self._step()
            steps += [step] if separator == "/" else _at_any_depth(step)
        return start if start and len(steps) == 1 else XPathTerm("path", "nodes", tuple(steps))

    def _filtered(self) -> XPathTerm | None:
        primary = self._primary()
        if primary and (predicates := self._predicates()):
            _require(primary.result_type == "nodes")
            return XPathTerm("filter", "nodes", (primary, *predicates))
        return primary

    def _primary(self) -> XPathTerm | None:
        after, token = self._tokens[-2:]
        if token.startswith(("'", '"')):
            return XPathTerm("literal", "text", literal=self._tokens.pop()[1:-1])
        if re.fullmatch(r"0|[1-9][0-9]{0,8}", token):
            return XPathTerm("literal", "number", literal=self._tokens.pop())
        if self._accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        return self._call() if after == "(" and token not in _NODE_TESTS else None

    def _call(self) -> XPathTerm:
        name, arguments = self._tokens.pop(), list[XPathTerm]()
        _require(name in _FUNCTIONS)
        self.expect("(")
        while not self._accept(")"):
            if arguments:
                self.expect(",")
            arguments.append(self.expression())
        result_type, counts = _FUNCTIONS[name]
        _require(len(arguments) in counts)
        parts = tuple(arguments) or (_SELF,)
        _require(name not in ("count", "local-name") or parts[0].result_type == "nodes")
        _require(name != "translate" or all(part.operation == "literal" for part in parts[1:]))
        return XPathTerm(
            name, result_type, (_as_truth(parts[0]),) if name in ("boolean", "not") else parts
        )

    def _step(self) -> XPathTerm:
        if dots := self._accept(".", ".."):
            return _SELF if dots == "." else XPathTerm("parent", "nodes")
        axis = "attribute" if self._accept("@") else "child"
        if self._tokens[-2] == "::":
            axis = self._tokens.pop()
            self.expect("::")
        _require(axis in _AXES)
        return _with_predicates(self._node_test(XPathTerm(axis, "nodes")), self._predicates())

    def _node_test(self, step: XPathTerm) -> XPathTerm:
        name = self._tokens.pop()
        if name in _NODE_TESTS and self._accept("("):
            self.expect(")")
            return replace(step, test=name)
        if name == "*":
            return replace(step, test="name")
        prefix, _, local = name.rpartition(":")
        _require(prefix in self._prefixes and (local == "*" or bool(re.fullmatch(_NAME, local))))
        namespace = self._prefixes[prefix]
        return replace(step, test="name", namespace=namespace, local=local.strip("*") or None)

    def _predicates(self) -> tuple[XPathTerm, ...]:
        predicates = []
        while self._accept("["):
            predicates.append(_as_truth(self.expression()))
            self.expect("]")
        return tuple(predicates)


def _require(condition: bool) -> None:
    if not condition:
        raise _Unsupported


def _with_predicates(step: XPathTerm, predicates: tuple[XPathTerm, ...]) -> XPathTerm:
    """Add predicates to a step. `*[local-name()="type"]` becomes a name test, which is quicker."""
    match predicates:
        case (
            XPathTerm(
                "=", _, (XPathTerm("local-name", _, (of,)), XPathTerm("literal", _, _, name))
            ),
            *others,
        ):
            if of is _SELF and step.test == "name" and step.local is None:
                return replace(step, local=name, parts=tuple(others))
    return replace(step, parts=predicates)


def _as_truth(term: XPathTerm) -> XPathTerm:
    """Optimise a term that is only tested for truth, by looking at the nearest sibling alone.

    To list all siblings for each node would take quadratic time.
    """
    match term:
        case XPathTerm("path", _, (*before, last)) if (
            "sibling" in last.operation and not last.parts
        ):
            return replace(term, parts=(*before, replace(last, parts=(_FIRST,))))
    return term


def _at_any_depth(step: XPathTerm) -> list[XPathTerm]:
    """Expand `//`. It is one descendant step, unless a predicate counts, as in `//a[1]`."""
    counts = any(part.result_type == "number" or _asks_position(part) for part in step.parts)
    if step.operation == "child" and not counts:
        return [replace(step, operation="descendant")]
    return [_ALL_BELOW, step]


def _asks_position(term: XPathTerm) -> bool:
    return term.operation in ("position", "last") or any(map(_asks_position, term.parts))
