"""A query with its variables filled in. No value can end its quotes or add SQL of its own."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from regesta.compat.dih.tokens import HOLE, Quoting, Token, positions, tokenise
from regesta.compat.dih.values import Typed, Value, as_text, to_python
from regesta.compat.dih.variables import DELTA, Call, Scope, Variable
from regesta.errors import InputError

NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:E-?[0-9]+)?")

_ITEM = re.compile(rf"{NUMBER.pattern}|'(?:''|[^'])*'")
_LIST = re.compile(rf"\s*(?:{_ITEM.pattern})(?:\s*,\s*(?:{_ITEM.pattern}))*\s*")
_NAME = re.compile(r"[\w$]*(?:\.[\w$]+)*")
_COMPARISON = re.compile(r"[<>!=]+|r?like|ilike|regexp|between|in|is")
_BEFORE_VALUE = re.compile(rf"{_COMPARISON.pattern}|limit|offset|interval")
_BEFORE_OPERAND = re.compile(r"[-+*/%|(,]|when|then|else|select")
_AFTER_CONDITION = ("group", "having", "window", "order", "limit")

_Write = Callable[[Value], str]


class Statement:
    def __init__(self, tokens: Sequence[Token], quoting: Quoting) -> None:
        self._parts: list[str | tuple[Variable, _Write]] = []
        for index, token in enumerate(tokens):
            if quoting.kind == "postgresql" and _is_quoted_column(tokens, index):
                self._add(token.space)
                self._parts.append((_unescaped(token.variables[0]), partial(_or_null, quoting)))
                continue
            first, *others = token.text.split(HOLE)
            self._add(token.space + first)
            for variable, text in zip(token.variables, others, strict=True):
                self._parts.append((_unescaped(variable), _writer(tokens, index, quoting)))
                self._add(text)

    def fill(self, scope: Scope) -> str:
        parts = [part if isinstance(part, str) else _fill(*part, scope) for part in self._parts]
        return "".join(parts).strip()

    def _add(self, text: str) -> None:
        if self._parts and isinstance(self._parts[-1], str):
            self._parts[-1] += text
        elif text:
            self._parts.append(text)


def _fill(variable: Variable, write: _Write, scope: Scope) -> str:
    try:
        return write(variable.value(scope))
    except Exception as error:  # a user's evaluator may raise anything
        names = ", ".join(name.full for name in variable.names())
        raise InputError(f"${{{names}}} cannot be put into its query: {error}") from None


def _unescaped(variable: Variable) -> Variable:
    """All values are escaped here, and in this database's way, so escapeSql must not do it too."""
    if isinstance(variable, Call) and variable.function == "escapeSql":
        inner = variable.arguments[0]
        return variable if isinstance(inner, str) else _unescaped(inner)
    return variable


def _writer(tokens: Sequence[Token], index: int, quoting: Quoting) -> _Write:
    text = tokens[index].text
    if text[-1] in "'\"`":
        is_text = text[-1] == "'" or (text[-1] == '"' and quoting.kind == "mysql")
        return partial(_escape, text[-1], (is_text and quoting.has_escapes) or text[0] in "eE")
    before = ["", "", "", *(token.word for token in tokens[:index])][-3:]
    after = tokens[index + 1].word if index + 1 < len(tokens) else ""
    if text != HOLE or after == "." or before[-1] in (".", "from", "join"):
        return _name
    is_list = before[-2:] == ["in", "("]
    is_value = is_list or before[::2] == ["between", "and"] or _BEFORE_VALUE.fullmatch(before[-1])
    if not is_value and _is_of_a_row(tokens[index]):
        is_value = _BEFORE_OPERAND.fullmatch(before[-1]) or _COMPARISON.fullmatch(after)
    if not is_value:
        return partial(_value_or_name, quoting)
    return partial(_literal if _is_of_a_row(tokens[index]) else _given, quoting, is_list)


def _given(quoting: Quoting, may_be_list: bool, value: Value) -> str:
    """As NULL, a forgotten parameter would find no rows, and cleaning would take that as true."""
    if value is None:
        raise ValueError("it is not set. Send it with the request, or with --param NAME=VALUE.")
    return _literal(quoting, may_be_list, value)


def _escape(quote: str, has_escapes: bool, value: Value) -> str:
    text = as_text(value).replace(quote, quote * 2)
    return text.replace("\\", "\\\\") if has_escapes else text


def _literal(quoting: Quoting, may_be_list: bool, value: Value) -> str:
    if isinstance(value, list):
        return ", ".join(_literal(quoting, False, item) for item in value) or "NULL"
    if isinstance(value, Typed) and value.type == "binary":
        digits = to_python(value).hex()
        return f"decode('{digits}', 'hex')" if quoting.kind == "postgresql" else f"x'{digits}'"
    text = as_text(value)
    if not text:
        return "NULL"
    if NUMBER.fullmatch(text) or text in ("true", "false"):
        return f" {text}" if text[0] == "-" else text  # two minus signs would begin a comment
    if _LIST.fullmatch(text) and (may_be_list or _ITEM.fullmatch(text)):
        return ", ".join(_requoted(quoting, item) for item in _ITEM.findall(text))
    return _quoted(quoting, text)


def _requoted(quoting: Quoting, item: str) -> str:
    return _quoted(quoting, item[1:-1].replace("''", "'")) if item[0] == "'" else item


def _quoted(quoting: Quoting, text: str) -> str:
    return "'" + _escape("'", quoting.has_escapes, text) + "'"


def _is_quoted_column(tokens: Sequence[Token], index: int) -> bool:
    """As in id = '${item.id}'. A NULL would give '', which PostgreSQL refuses as a number."""
    token = tokens[index]
    return token.text == f"'{HOLE}'" and tokens[index - 1].text == "=" and _is_of_a_row(token)


def _is_of_a_row(token: Token) -> bool:
    return any(name.entity != "dih" for name in token.variables[0].names())


def _value_or_name(quoting: Quoting, value: Value) -> str:
    """Quoted, a condition in "where ${…}" would silently be false, so it is refused."""
    return _literal(quoting, False, value) if _ITEM.fullmatch(as_text(value)) else _name(value)


def _or_null(quoting: Quoting, value: Value) -> str:
    return "NULL" if value is None else _quoted(quoting, as_text(value))


def _name(value: Value) -> str:
    if not _NAME.fullmatch(text := as_text(value)) or "$$" in text:
        raise ValueError(
            f"{text[:60]!r} would be run as SQL. Outside quotes, a variable can only be a value,"
            " a list of values or a name: write the SQL into the query itself."
        )
    return text


def for_one_key(
    tokens: list[Token], key: Sequence[tuple[str, str]], quoting: Quoting
) -> list[Token]:
    """The query narrowed to a changed key, given as pairs of an expression and a key's column."""
    tests = " and ".join(f"{expression} = '${{{DELTA}.{column}}}'" for expression, column in key)
    end = next(iter(positions(tokens, *_AFTER_CONDITION)), len(tokens))
    if not (wheres := positions(tokens, "where")):
        return [*tokens[:end], *tokenise(f" where {tests}", quoting), *tokens[end:]]
    start = wheres[-1] + 1
    inner = [Token(it.text, it.space, it.depth + 1, it.variables) for it in tokens[start:end]]
    added = tokenise(f" and {tests}", quoting)
    return [*tokens[:start], Token("("), *inner, Token(")"), *added, *tokens[end:]]
