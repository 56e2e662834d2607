"""ISBNs, ISSNs and Dewey numbers. Unlike the native steps, these pass on much that is invalid."""

import re

from stdnum import ean
from stdnum import issn as standard_issn

from regesta.compat.dswarm.functions.parameters import Function, Parameters

_ISBN = re.compile("[0-9X]+")
_ISSN = re.compile("([0-9]{4})-?([0-9]{3})([0-9xX])")
_DEWEY = re.compile(r"([0-9]{1,3})(?:\.([0-9]+))?")
_DIGITS_KEPT = {"100": 1, "10": 2, "1": 3, "0.1": 4, "0.01": 5}


def isbn(parameters: Parameters) -> Function:
    wanted = parameters.choice("to", "clean", "isbn13", "isbn10")
    verifies = parameters.flag("verifyCheckDigit")

    def convert(value: str) -> str | None:
        found = _ISBN.search(value.replace("x", "X").replace(".", "").replace("-", ""))
        number = found[0] if found else ""
        if len(number) not in (10, 13) or (verifies and number != _with_check(number[:-1])):
            return parameters.error
        if wanted == "isbn13" and len(number) == 10:
            return _with_check(f"978{number[:-1]}") or parameters.error
        if wanted == "isbn10" and len(number) == 13:
            return _with_check(number[3:-1]) or parameters.error
        return number

    return convert


def _with_check(digits: str) -> str | None:
    if "X" in digits:
        return None
    if len(digits) == 12:
        return digits + str(ean.calc_check_digit(digits))
    check = sum(place * int(digit) for place, digit in enumerate(digits, 1)) % 11
    return digits + "0123456789X"[check]


def issn(parameters: Parameters) -> Function:
    checks, formats = parameters.flag("check"), parameters.flag("format")

    def convert(value: str) -> str | None:
        found = _ISSN.fullmatch(value)
        if not found or (
            checks and found[3] != standard_issn.calc_check_digit(found[1] + found[2])
        ):
            return parameters.error
        return f"{found[1]}-{found[2]}{found[3].upper()}" if formats else value

    return convert


def dewey(parameters: Parameters) -> Function:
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
