"""Functions on text."""

import re
from base64 import b64encode, urlsafe_b64encode

from regesta.compat.dswarm.filters import matched_parts, numeric_test
from regesta.compat.dswarm.functions.parameters import Function, Parameters, template
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.urls import encode_url
from regesta.mapping.native import verbatim

DOTTED_I_LANGUAGES = ("tr", "az")

_URL = re.compile(r"(?i)(?:https?|ftp|file|mailto|jar):\S+")


def trim(_: Parameters) -> Function:
    return verbatim.trim


def case(parameters: Parameters) -> Function:
    is_upper = parameters.get("to") == "upper"
    if parameters.get("language") not in DOTTED_I_LANGUAGES:
        return str.upper if is_upper else str.lower
    if is_upper:
        return lambda value: value.replace("i", "İ").upper()
    return lambda value: value.replace("I", "ı").replace("İ", "i").lower()


def normalize_utf8(_: Parameters) -> Function:
    return verbatim.nfc


def constant(parameters: Parameters) -> Function:
    text = parameters.get("value", "")
    return lambda _: text


def compose(parameters: Parameters) -> Function:
    prefix, postfix = parameters.get("prefix", ""), parameters.get("postfix", "")
    return lambda value: prefix + value + postfix


def htmlanchor(parameters: Parameters) -> Function:
    address, title = compose(parameters), parameters.get("title")
    return lambda value: f'<a href="{address(value)}">{value if title is None else title}</a>'


def substring(parameters: Parameters) -> Function:
    start, end = parameters.number("start"), parameters.number("end") or None
    return lambda value: value[start:end] if start < len(value) else None


def replace(parameters: Parameters) -> Function:
    return JavaPattern(parameters["pattern"]).replacer(parameters.get("with", ""))


def regexp(parameters: Parameters) -> Function:
    if not parameters.get("format"):
        return matched_parts(parameters["match"])
    pattern, fill = JavaPattern(parameters["match"]), template(parameters["format"])
    names = [str(number) for number in range(pattern.groups + 1)]
    return lambda value: [
        fill(dict(zip(names, (found[0], *found.groups()), strict=True)).get)
        for found in pattern.finditer(value)
    ]


def split(parameters: Parameters) -> Function:
    return JavaPattern(parameters["delimiter"]).split


def equals(parameters: Parameters) -> Function:
    string = parameters.get("string", "")
    return lambda value: value if value == string else None


def not_equals(parameters: Parameters) -> Function:
    string = parameters.get("string", "")
    return lambda value: None if value == string else value


def numfilter(parameters: Parameters) -> Function:
    holds = numeric_test(parameters["expression"])
    return lambda value: value if holds(value) else None


def urlencode(_: Parameters) -> Function:
    return encode_url


def base64(parameters: Parameters) -> Function:
    if parameters.choice("encoderType", "DEFAULT_ENCODER", "URL_ENCODER") == "URL_ENCODER":
        return lambda value: urlsafe_b64encode(value.encode()).decode().rstrip("=")
    return lambda value: b64encode(value.encode()).decode()


def siphash(_: Parameters) -> Function:
    from siphash24 import siphash24

    key = bytes(range(16))
    return lambda value: str(siphash24(value.encode(), key=key).intdigest())


def convert_value(parameters: Parameters) -> Function:
    if parameters.choice("type", "LITERAL", "RESOURCE", "BNODE") != "RESOURCE":
        return str
    return lambda value: value if _URL.fullmatch(value) else parameters.error


def switch_name_value(parameters: Parameters) -> Function:
    return lambda _: parameters.source
