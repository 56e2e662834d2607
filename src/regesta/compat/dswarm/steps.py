"""d:swarm's functions of one source as steps of a verbatim chain."""

import re
from collections.abc import Callable

from regesta.compat.dswarm.collectors import parse_occurrence
from regesta.compat.dswarm.functions.parameters import Parameters
from regesta.compat.dswarm.functions.text import DOTTED_I_LANGUAGES
from regesta.compat.dswarm.selectors import NoEqual
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.regex.translation import translate
from regesta.mapping.native.syntax import quoted

NOT_BLANK = 'is_not("")'

_PLAIN_TEXT = re.compile(r"(?:\\[^\w]|[^\\.^$*+?{}\[\]()|])+")


def call(name: str, *arguments: str) -> str:
    return f"{name}({', '.join(map(quoted, arguments))})"


def python_pattern(source: str) -> str:
    translated = translate(source)
    try:
        compiled = re.compile(translated)
    except re.error:
        raise NoEqual("a pattern that Python's re lacks") from None
    # After an empty match, Python tries the same place again for a longer one.
    if compiled.search("") and re.search(r"\||[*+?}]\?", source):
        raise NoEqual("a pattern that may match nothing")
    return translated


def matches(source: str) -> list[str]:
    """Every whole match. `match_all` gives the first group, so that must span the pattern."""
    pattern = python_pattern(source)
    if re.search(r"\\[1-9]", source):
        raise NoEqual("a pattern with a back reference")
    return [call("match_all", f"({pattern})" if re.compile(pattern).groups else pattern)]


def nth(number: int) -> list[str]:
    return [f"rest({number - 1})"] * (number > 1) + [f"take({min(number, 1)})"]


def _case(parameters: Parameters) -> list[str]:
    if parameters.get("language") in DOTTED_I_LANGUAGES:
        raise NoEqual("Turkish letter case")
    return ["upper" if parameters.get("to") == "upper" else "lower"]


def _compose(parameters: Parameters) -> list[str]:
    given = {"prefix": parameters.get("prefix"), "suffix": parameters.get("postfix")}
    return [call(name, text) for name, text in given.items() if text]


def _substring(parameters: Parameters) -> list[str]:
    start, end = parameters.number("start"), parameters.number("end")
    if 0 < end <= start:
        raise NoEqual("a substring that is always empty")
    return [f"substring({start}, {end})" if end else f"substring({start})"]


def _replace(parameters: Parameters) -> list[str]:
    parts = JavaPattern(parameters["pattern"]).parse_replacement(parameters.get("with", ""))
    spelt = (p.replace("\\", "\\\\") if isinstance(p, str) else rf"\g<{p}>" for p in parts)
    return [call("replace", python_pattern(parameters["pattern"]), "".join(spelt))]


def _regexp(parameters: Parameters) -> list[str]:
    text = parameters.get("format")
    if text and "${" in text:
        raise NoEqual("regexp with groups in its format")
    return matches(parameters["match"]) + ([call("constant", text)] if text else [])


def _htmlanchor(parameters: Parameters) -> list[str]:
    def spelt(name: str) -> str:
        return parameters.get(name, "").replace("\\", "\\\\")

    title = spelt("title") if "title" in parameters else r"\1"
    link = rf'<a href="{spelt("prefix")}\1{spelt("postfix")}">{title}</a>'
    return [call("replace", "(?s)^(.*)", link)]


def _convert_value(parameters: Parameters) -> list[str]:
    if parameters.get("type", "").strip().upper() == "RESOURCE":
        raise NoEqual("convert-value to a resource")
    return []


def _split(parameters: Parameters) -> list[str]:
    if not _PLAIN_TEXT.fullmatch(parameters["delimiter"]):
        raise NoEqual("split at a pattern")
    return [call("split", re.sub(r"\\(.)", r"\1", parameters["delimiter"], flags=re.DOTALL))]


def _occurrence(parameters: Parameters) -> list[str]:
    if parameters.flag("sameEntity"):
        raise NoEqual("a count within each node")
    kind, number = parse_occurrence(parameters.get("only"))
    if kind == "less":
        return [f"take({max(0, number - 1)})"]
    return [f"rest({number})"] if kind else nth(number)


def _unique(parameters: Parameters) -> list[str]:
    if parameters.get("in") == "entity":
        raise NoEqual("unique within each node")
    return nth(1) if parameters.get("part") == "name" else ["unique"]


STEPS: dict[str, Callable[[Parameters], list[str]]] = {
    "trim": lambda _: ["trim"],
    "case": _case,
    "normalize-utf8": lambda _: ["nfc"],
    "constant": lambda given: [call("constant", given.get("value", ""))],
    "compose": _compose,
    "htmlanchor": _htmlanchor,
    "convert-value": _convert_value,
    "substring": _substring,
    "replace": _replace,
    "regexp": _regexp,
    "split": _split,
    "equals": lambda given: [call("is", given.get("string", ""))],
    "not-equals": lambda given: [call("is_not", given.get("string", ""))],
    "whitelist": lambda given: [call("is", *given.entries())],
    "blacklist": lambda given: [call("is_not", *given.entries())],
    "occurrence": _occurrence,
    "unique": _unique,
    "head": lambda _: nth(1),
    "tail": lambda _: ["rest"],
}
