"""d:swarm's functions of one value, such as `trim`, `regexp` and `lookup`.

Each entry of `FUNCTIONS` is called once with a component's parameters, and returns the function
that is then applied to every value. Libraries that are slow to import are imported only then.
"""

import json
import re
import time
from base64 import b64encode, urlsafe_b64encode
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.json import decode

from regesta.compat.dswarm.filters import matched_parts, numeric_test, xml_unescaped
from regesta.errors import suggest
from regesta.mapping.java.dates import date_pattern, find_zone
from regesta.mapping.java.locales import find_locale
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.text import encode_url
from regesta.mapping.native import verbatim
from regesta.mapping.protocol import Remarks
from regesta.mapping.values import as_text

Function = Callable[[str], str | list[str] | None]

ALLOW_HOST_HINT = "with --allow-host, or with allow_hosts in regesta.toml"

_VARIABLE = re.compile(r"\$\{([^}]*)\}")

DOTTED_I_LANGUAGES = ("tr", "az")

_URL = re.compile(r"(?i)(?:https?|ftp|file|mailto|jar):\S+")

_ISBN = re.compile("[0-9X]+")
_ISSN = re.compile("([0-9]{4})-?([0-9]{3})([0-9xX])")
_DEWEY = re.compile(r"([0-9]{1,3})(?:\.([0-9]+))?")
_DIGITS_KEPT = {"100": 1, "10": 2, "1": 3, "0.1": 4, "0.01": 5}

_JSON_PATH_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\.length\(\)|(?<=\.)[^\W\d][\w:@-]*""")


class Parameters(dict[str, str]):
    """A component's parameters, with the run's allowed hosts and its count of warnings.

    A parameter that is missing or wrong raises `ValueError`.
    """

    def __init__(
        self,
        given: Mapping[str, str],
        variable: str = "",
        allowed_hosts: tuple[str, ...] = (),
        remarks: Remarks | None = None,
    ) -> None:
        super().__init__(given)
        self.variable = variable  # the name of the input or component that it reads
        self.allowed_hosts = frozenset(host.strip("[]").lower() for host in allowed_hosts)
        self.warnings: Counter[str] = (remarks or Remarks()).warnings

    def __missing__(self, name: str) -> str:
        raise ValueError(f'the parameter "{name}" is missing.')

    @property
    def error(self) -> str | None:
        """The text that is passed on in place of a value that the function cannot use."""
        return self.get("errorString")

    def flag(self, name: str, default: bool = False) -> bool:
        return self[name].strip().lower() == "true" if self.get(name) else default

    def number(self, name: str) -> int:
        text = self.get(name, "").strip() or "0"
        if not text.isdecimal():
            raise ValueError(f'"{name}" must be a whole number, not "{text}".')
        return int(text)

    def choice(self, name: str, *choices: str) -> str:
        """Return the choice that a parameter names, ignoring case. The first is the default."""
        given = self.get(name, "").strip() or choices[0]
        for choice in choices:
            if choice.lower() == given.lower():
                return choice
        raise ValueError(f'"{name}" cannot be "{given}".{suggest(given, choices)}')

    def table(self) -> dict[str, str]:
        entries = self._lookup_string(dict, "object")
        return {key: as_text(value) for key, value in entries.items() if value is not None}

    def entries(self) -> list[str]:
        return [as_text(value) for value in self._lookup_string(list, "list")]

    def _lookup_string(self, kind: type, noun: str) -> Any:
        if (text := self.get("lookupString")) is None:
            return kind()
        for spelling in (text, xml_unescaped(text)):
            try:
                if isinstance(content := json.loads(spelling, strict=False), kind):
                    return content
            except ValueError:
                continue
        raise ValueError(f'"lookupString" must be a JSON {noun}.')


def compile_template(text: str) -> Callable[[Callable[[str], str | None]], str]:
    """Return a function that fills in each ${name}, given a function from a name to its value."""
    first, *parts = _VARIABLE.split(text)
    pairs = list(zip(parts[::2], parts[1::2], strict=True))
    return lambda value_of: first + "".join([(value_of(n) or "") + after for n, after in pairs])


def _trim(_: Parameters) -> Function:
    return verbatim.trim


def _case(parameters: Parameters) -> Function:
    is_upper = parameters.get("to") == "upper"
    if parameters.get("language") not in DOTTED_I_LANGUAGES:
        return str.upper if is_upper else str.lower
    if is_upper:
        return lambda value: value.replace("i", "İ").upper()
    return lambda value: value.replace("I", "ı").replace("İ", "i").lower()


def _normalize_utf8(_: Parameters) -> Function:
    return verbatim.nfc


def _constant(parameters: Parameters) -> Function:
    text = parameters.get("value", "")
    return lambda _: text


def _compose(parameters: Parameters) -> Function:
    prefix, postfix = parameters.get("prefix", ""), parameters.get("postfix", "")
    return lambda value: prefix + value + postfix


def _htmlanchor(parameters: Parameters) -> Function:
    address, title = _compose(parameters), parameters.get("title")
    return lambda value: f'<a href="{address(value)}">{value if title is None else title}</a>'


def _substring(parameters: Parameters) -> Function:
    start, end = parameters.number("start"), parameters.number("end") or None
    return lambda value: value[start:end] if start < len(value) else None


def _replace(parameters: Parameters) -> Function:
    return JavaPattern(parameters["pattern"]).replacer(parameters.get("with", ""))


def _regexp(parameters: Parameters) -> Function:
    if not parameters.get("format"):
        return matched_parts(parameters["match"])
    pattern, fill = JavaPattern(parameters["match"]), compile_template(parameters["format"])
    names = [str(number) for number in range(pattern.groups + 1)]
    return lambda value: [
        fill(dict(zip(names, (found[0], *found.groups()), strict=True)).get)
        for found in pattern.finditer(value)
    ]


def _split(parameters: Parameters) -> Function:
    return JavaPattern(parameters["delimiter"]).split


def _equals(parameters: Parameters) -> Function:
    string = parameters.get("string", "")
    return lambda value: value if value == string else None


def _not_equals(parameters: Parameters) -> Function:
    string = parameters.get("string", "")
    return lambda value: None if value == string else value


def _numfilter(parameters: Parameters) -> Function:
    holds = numeric_test(parameters["expression"])
    return lambda value: value if holds(value) else None


def _urlencode(_: Parameters) -> Function:
    return encode_url


def _base64(parameters: Parameters) -> Function:
    if parameters.choice("encoderType", "DEFAULT_ENCODER", "URL_ENCODER") == "URL_ENCODER":
        return lambda value: urlsafe_b64encode(value.encode()).decode().rstrip("=")
    return lambda value: b64encode(value.encode()).decode()


def _siphash(_: Parameters) -> Function:
    from siphash24 import siphash24

    key = bytes(range(16))
    return lambda value: str(siphash24(value.encode(), key=key).intdigest())


def _convert_value(parameters: Parameters) -> Function:
    if parameters.choice("type", "LITERAL", "RESOURCE", "BNODE") != "RESOURCE":
        return str
    return lambda value: value if _URL.fullmatch(value) else parameters.error


def _switch_name_value(parameters: Parameters) -> Function:
    return lambda _: parameters.variable


def _lookup(parameters: Parameters) -> Function:
    table, default = parameters.table(), parameters.get("default")
    return lambda value: table.get(value, default)


def _regexlookup(parameters: Parameters) -> Function:
    table = [(JavaPattern(key), entry) for key, entry in sorted(parameters.table().items())]
    default = parameters.get("default")
    return lambda value: next((entry for key, entry in table if key.fullmatch(value)), default)


def _whitelist(parameters: Parameters) -> Function:
    listed = frozenset(parameters.entries())
    return lambda value: value if value in listed else None


def _blacklist(parameters: Parameters) -> Function:
    listed = frozenset(parameters.entries())
    return lambda value: None if value in listed else value


def _setreplace(parameters: Parameters) -> Function:
    table = parameters.table()
    keys = sorted(filter(None, table), key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, keys)) or "(?!)")
    return lambda value: pattern.sub(lambda found: table[found[0]], value)


def _isbn(parameters: Parameters) -> Function:
    """Clean or convert an ISBN. Unlike the native step, it passes on much that is invalid."""
    wanted = parameters.choice("to", "clean", "isbn13", "isbn10")
    verifies = parameters.flag("verifyCheckDigit")

    def convert(value: str) -> str | None:
        found = _ISBN.search(value.replace("x", "X").replace(".", "").replace("-", ""))
        number = found[0] if found else ""
        if len(number) not in (10, 13) or (verifies and number != _with_check_digit(number[:-1])):
            return parameters.error
        if wanted == "isbn13" and len(number) == 10:
            return _with_check_digit(f"978{number[:-1]}") or parameters.error
        if wanted == "isbn10" and len(number) == 13:
            return _with_check_digit(number[3:-1]) or parameters.error
        return number

    return convert


def _with_check_digit(digits: str) -> str | None:
    if "X" in digits:
        return None
    if len(digits) == 12:
        from stdnum import ean

        return digits + str(ean.calc_check_digit(digits))
    check = sum(place * int(digit) for place, digit in enumerate(digits, 1)) % 11
    return digits + "0123456789X"[check]


def _issn(parameters: Parameters) -> Function:
    from stdnum import issn

    checks, formats = parameters.flag("check"), parameters.flag("format")

    def convert(value: str) -> str | None:
        found = _ISSN.fullmatch(value)
        if not found or (checks and found[3] != issn.calc_check_digit(found[1] + found[2])):
            return parameters.error
        return f"{found[1]}-{found[2]}{found[3].upper()}" if formats else value

    return convert


def _dewey(parameters: Parameters) -> Function:
    precision = parameters["precision"].strip().removesuffix("f").removesuffix(".0")
    if precision not in _DIGITS_KEPT:
        raise ValueError(f'"precision" must be one of {", ".join(_DIGITS_KEPT)}.')
    kept, pads = _DIGITS_KEPT[precision], parameters.flag("addLeadingZeros")

    def convert(value: str) -> str | None:
        found = _DEWEY.match(value)
        if not found:
            return parameters.error
        digits = (found[1].zfill(3) + (found[2] or ""))[:kept].ljust(3, "0")
        whole, decimals = digits[:3] if pads else str(int(digits[:3])), digits[3:].rstrip("0")
        return f"{whole}.{decimals}" if decimals else whole

    return convert


def _dateformat(parameters: Parameters) -> Function:
    """Reformat a date. Months may be named in the given language or in English.

    d:swarm read their names in its server's language, which may have been either.
    """
    from babel.dates import format_date

    style = parameters.choice("outputformat", "LONG", "FULL", "MEDIUM", "SHORT").lower()
    language = parameters.get("language") or "en"
    locale, written = find_locale(language), parameters.get("inputformat") or "dd.MM.yyyy"
    patterns = [date_pattern(written, each) for each in (language, "en")]

    def convert(value: str) -> str:
        for pattern in patterns:
            with suppress(ValueError):
                return format_date(pattern.parse(value).date(), style, locale)
        return value

    return convert


def _timestamp(parameters: Parameters) -> Function:
    pattern = parameters.get("format") or "timestamp"
    if pattern == "timestamp":
        return lambda _: str(int(time.time()))
    from babel.dates import format_datetime

    zone = find_zone(parameters.get("timezone") or "UTC")
    locale = find_locale(parameters.get("language") or "en")
    return lambda _: format_datetime(datetime.now(UTC), pattern, zone, locale)


def _parse_json(parameters: Parameters) -> Function:
    """Read a value as JSON, and select from it by the JSONPath of Java's Jayway library."""
    from jsonpath_ng.exceptions import JSONPathError
    from jsonpath_ng.ext.parser import parse

    try:
        path = parse(_JSON_PATH_TOKEN.sub(_convert_path_token, parameters["jsonPath"]))
    except JSONPathError as error:
        raise ValueError(f'"{parameters["jsonPath"]}" is no JSONPath: {error}') from None

    def values_in(value: str) -> str | list[str] | None:
        try:
            results: list[Any] = [found.value for found in path.find(decode(value))]
        except (ValueError, RecursionError):
            return parameters.error
        except (TypeError, LookupError):  # the path does not fit what is there
            return None
        if len(results) == 1 and isinstance(results[0], list):
            results = results[0]
        return [as_text(result) for result in results if result is not None]

    return values_in


def _convert_path_token(token: re.Match[str]) -> str:
    """Rewrite a Jayway token for jsonpath-ng, in which a name such as dc:title needs quotes."""
    if token[0] == ".length()":
        return ".`len`"
    return token[0] if token[0][0] in "'\"" else f"'{token[0]}'"


FUNCTIONS: dict[str, Callable[[Parameters], Function]] = {
    "trim": _trim,
    "case": _case,
    "normalize-utf8": _normalize_utf8,
    "constant": _constant,
    "compose": _compose,
    "htmlanchor": _htmlanchor,
    "substring": _substring,
    "replace": _replace,
    "regexp": _regexp,
    "split": _split,
    "equals": _equals,
    "not-equals": _not_equals,
    "numfilter": _numfilter,
    "urlencode": _urlencode,
    "base64": _base64,
    "siphash": _siphash,
    "convert-value": _convert_value,
    "switch-name-value": _switch_name_value,
    "parse-json": _parse_json,
    "lookup": _lookup,
    "regexlookup": _regexlookup,
    "whitelist": _whitelist,
    "blacklist": _blacklist,
    "setreplace": _setreplace,
    "isbn": _isbn,
    "issn": _issn,
    "dewey": _dewey,
    "dateformat": _dateformat,
    "timestamp": _timestamp,
}
