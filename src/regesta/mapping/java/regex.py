"""Java's regular expressions and replacement strings, with Java's results.

A pattern is translated into a Python one. One that Java would refuse raises `ValueError`.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

# The members of Java's named character classes.
_SHORT_CLASSES = {
    "d": "0-9",
    "w": "a-zA-Z0-9_",
    "s": r" \t-\r",
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\x85\u2028\u2029",
}
_POSIX_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": r" \t-\r",
}
_JAVA_CLASSES = {
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaSpaceChar": r"\p{Z}",
    "javaISOControl": r"\p{Cc}",
    "javaWhitespace": r"\t-\r\x1c- \u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000",
}

_BREAKS = r"\n\r\x85\u2028\u2029"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_FLAGS = re.compile(r"\(\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])")
_OPENING = re.compile(r"\((?:\?(?:<(?P<name>[a-zA-Z][a-zA-Z0-9]*)>|(?P<kind><?[=!]|>))|(?!\?))")
_QUANTIFIER = re.compile(r"(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})[?+]?")
_IGNORED = re.compile(r"(?:[ \t-\r]|#[^\n\r]*)*")
_PROPERTY = re.compile(r"\\([pP])(?:\{([^}]+)\}|(\w))")
_NAMED_REFERENCE = re.compile(r"\\k<(\w+)>")
_CODE = re.compile(
    r"\\(?:0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|c(?P<control>.)"
    r"|u(?P<high>[dD][89abAB]\w\w)\\u(?P<low>[dD][c-fC-F]\w\w)"
    r"|(?P<hex>x\{\w{1,6}\}|x\w{2}|u\w{4}))"
)

_REPLACEMENT = re.compile(r"\\(.)|\$\{(\w+)\}|\$([0-9]+)|([^\\$]+)|.", re.DOTALL)


class JavaPattern:
    """A compiled Java pattern. `search` is Java's `find`, and `fullmatch` is its `matches`."""

    def __init__(self, source: str) -> None:
        self.source = source
        compiled = _compile(source)
        self.search: Callable[..., re.Match[str] | None] = compiled.search
        self.fullmatch: Callable[[str], re.Match[str] | None] = compiled.fullmatch
        self.groups: int = compiled.groups
        self._names = compiled.groupindex

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        """Yield all matches. After an empty one Java moves on, where Python would try again."""
        position = 0
        while position <= len(text) and (found := self.search(text, position)):
            yield found
            position = found.end() + (found.end() == found.start())

    def split(self, text: str) -> list[str]:
        """Split as Java does: groups add no parts, and empty parts at the end are dropped."""
        parts, start = [], 0
        for found in self.finditer(text):
            if found.end():
                parts.append(text[start : found.start()])
                start = found.end()
        if not parts:
            return [text]
        parts.append(text[start:])
        while parts and not parts[-1]:
            parts.pop()
        return parts

    def replacer(self, replacement: str) -> Callable[[str], str]:
        """Return a function that does Java's `replaceAll` on a text."""
        template = self.parse_replacement(replacement)

        def replace_all(text: str) -> str:
            parts, start = [], 0
            for found in self.finditer(text):
                parts.append(text[start : found.start()])
                parts += [part if isinstance(part, str) else found[part] or "" for part in template]
                start = found.end()
            return "".join(parts) + text[start:]

        return replace_all

    def parse_replacement(self, replacement: str) -> list[str | int]:
        """Split a replacement into literal text and the numbers of groups."""
        parts: list[str | int] = []
        for token in _REPLACEMENT.finditer(replacement):
            escaped, name, digits, text = token.groups()
            if escaped or text:
                parts.append(escaped or text)
            elif name in self._names:
                parts.append(self._names[name])
            elif digits and int(digits[0]) <= self.groups:
                number = _longest_group_number(digits, self.groups)
                parts += [int(number), digits[len(number) :]]
            else:
                raise ValueError(
                    f'in the replacement "{replacement}", {token[0]} names no group. '
                    "Put a backslash before it to keep it as text."
                )
        return parts


def translate(source: str) -> str:
    r"""Return the Python pattern for a Java one.

    With `\p{…}` or a look-behind of varying length, it needs the package `regex` instead of `re`.
    """
    try:
        return _PatternTranslator(source).pattern()
    except ValueError as error:
        raise _wrong_pattern(source, error) from None


def _compile(source: str) -> Any:
    translated = translate(source)
    try:
        return re.compile(translated)
    except (re.error, OverflowError):
        import regex

        try:
            return regex.compile(translated)
        except regex.error as error:
            raise _wrong_pattern(source, str(error).partition(" at position")[0]) from None


class _PatternTranslator:
    """Translates one pattern, token by token.

    The result has no global flags: each construct is written out as the flags in force make it.
    """

    def __init__(self, source: str) -> None:
        self._text = _QUOTED.sub(_unquote, source)
        self._at = 0
        self._flags: frozenset[str] = frozenset()
        self._outer_flags: list[frozenset[str]] = []
        self._groups = 0

    def pattern(self) -> str:
        parts = []
        while self._peek():
            parts.append(self._token())
        return "".join(parts)

    def _peek(self) -> str:
        if "x" in self._flags:
            self._take(_IGNORED)
        return self._text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, text: str) -> bool:
        if is_next := self._text.startswith(text, self._at):
            self._at += len(text)
        return is_next

    def _token(self) -> str:
        breaks = r"\n" if "d" in self._flags else _BREAKS
        if quantifier := self._take(_QUANTIFIER):
            return quantifier[0]
        if self._peek() == "(":
            return self._opening()
        if self._skip(")"):
            self._flags = self._outer_flags.pop() if self._outer_flags else self._flags
            return ")"
        if self._skip("|"):
            return "|"
        if self._skip("."):
            return "(?s:.)" if "s" in self._flags else f"[^{breaks}]"
        if "m" in self._flags and self._skip("^"):
            return rf"(?:(?<![^{breaks}]){self._not_within_crlf()}(?!\Z))"
        if "m" in self._flags and self._skip("$"):
            return f"(?:(?![^{breaks}]){self._not_within_crlf()})"
        if self._skip("^") or self._skip(r"\A"):
            return "^"
        if self._skip("$") or self._skip(r"\Z"):
            return "$" if "d" in self._flags else rf"(?=(?:\r\n|(?<!\r)\n|[{breaks[2:]}])?\Z)"
        if self._skip(r"\z"):
            return r"\Z"
        if self._skip(r"\R"):
            return rf"(?:\r\n|[{_SHORT_CLASSES['v']}])"
        for same in (r"\b", r"\B", r"\G", r"\X"):
            if self._skip(same):
                return same
        return self._ignoring_case(self._reference() or self._atom())

    def _not_within_crlf(self) -> str:
        return "" if "d" in self._flags else r"(?!(?<=\r)\n)"

    def _opening(self) -> str:
        if flags := self._take(_FLAGS):
            if flags[3] == ":":
                self._outer_flags.append(self._flags)
            self._flags = self._flags.union(flags[1]).difference(flags[2] or "")
            return "(?:" if flags[3] == ":" else ""
        opening = self._take(_OPENING)
        if not opening:
            raise ValueError(f"Java has no group {self._text[self._at : self._at + 3]}")
        self._outer_flags.append(self._flags)
        self._groups += not opening["kind"]
        return f"(?P<{opening['name']}>" if opening["name"] else opening[0]

    def _reference(self) -> str | None:
        if named := self._take(_NAMED_REFERENCE):
            reference = f"(?P={named[1]})"
        elif digits := re.match(r"\\([1-9][0-9]*)", self._text[self._at :]):
            number = _longest_group_number(digits[1], self._groups)
            self._at += 1 + len(number)
            reference = f"(?:\\{number})"
        else:
            return None
        return f"(?ai:{reference})" if self._folds_ascii_only() else reference

    def _folds_ascii_only(self) -> bool:
        return "i" in self._flags and self._flags.isdisjoint("uU")

    def _ignoring_case(self, atom: str) -> str:
        return f"(?i:{atom})" if "i" in self._flags and not self._folds_ascii_only() else atom

    def _atom(self) -> str:
        if self._skip("["):
            return self._class()
        if named := self._named_class():
            return f"[{'^' * named[1]}{named[0]}]"
        if self._peek() == "{":
            raise ValueError("a { that starts no repetition needs a backslash")
        character = self._character()
        if other := self._other_case(character, character):
            return f"[{character}{other}]"
        return _escaped(character, "\\.^$*+?{}[]()|")

    def _class(self) -> str:
        """Translate a class: nested classes become alternatives, and intersections look-aheads."""
        is_negated = self._skip("^")
        operands = [self._union(is_first=True)]
        while self._skip("&&"):
            operands.append(self._union(is_first=False))
        self._at += 1
        if len(operands) == 1 and not operands[0][1]:
            return f"[{'^' * is_negated}{operands[0][0]}]"
        unions = [[f"[{members}]"] * bool(members) + nested for members, nested in operands]
        tests = "".join(f"(?={'|'.join(union)})" for union in unions if union)
        return f"(?:(?!{tests})(?s:.))" if is_negated else f"(?:{tests}(?s:.))"

    def _union(self, is_first: bool) -> tuple[str, list[str]]:
        members, nested = "", list[str]()
        while self._peek() != "]" or (is_first and not (members or nested)):
            if not self._peek():
                raise ValueError("a [ is not closed")
            if self._text.startswith("&&", self._at):
                break
            if self._skip("["):
                nested.append(self._class())
            elif not (named := self._named_class()):
                members += self._range()
            elif named[1]:
                nested.append(f"[^{named[0]}]")
            else:
                members += named[0]
        return members, nested

    def _range(self) -> str:
        first = last = self._character()
        if self._text[self._at + 1 : self._at + 2] not in "[]" and self._skip("-"):
            last = self._character()
        written = _in_class(first) if first == last else f"{_in_class(first)}-{_in_class(last)}"
        return written + self._other_case(first, last)

    def _other_case(self, first: str, last: str) -> str:
        if not self._folds_ascii_only():
            return ""
        spans = [(max(first, low), min(last, high)) for low, high in (("a", "z"), ("A", "Z"))]
        return "".join(a if a == b else f"{a}-{b}" for a, b in spans if a <= b).swapcase()

    def _named_class(self) -> tuple[str, bool] | None:
        r"""Return the members of a class such as `\d` or `\P{L}`, and whether it is negated."""
        if found := self._take(_PROPERTY):
            return self._property(found[2] or found[3]), found[1] == "P"
        letter = self._text[self._at + 1 : self._at + 2]
        if self._peek() != "\\" or letter.lower() not in _SHORT_CLASSES:
            return None
        self._at += 2
        is_unicode = "U" in self._flags and letter in "dwsDWS"
        members = f"\\{letter.lower()}" if is_unicode else _SHORT_CLASSES[letter.lower()]
        return members, letter.isupper()

    def _property(self, name: str) -> str:
        if name in _POSIX_CLASSES and "U" not in self._flags:
            is_folded = "i" in self._flags and name in ("Lower", "Upper")
            return _POSIX_CLASSES["Alpha" if is_folded else name]
        return _JAVA_CLASSES.get(name) or rf"\p{{{name.removeprefix('Is')}}}"

    def _character(self) -> str:
        if code := self._take(_CODE):
            if code["high"]:
                return bytes.fromhex(code["high"] + code["low"]).decode("utf-16-be")
            if code["control"]:
                return chr(ord(code["control"]) ^ 64)
            if code["octal"]:
                return chr(int(code["octal"], 8))
            return chr(int(code["hex"][1:].strip("{}"), 16))
        is_escaped = self._skip("\\")
        character = self._text[self._at : self._at + 1]
        self._at += 1
        if not character:
            raise ValueError("it ends too early")
        if is_escaped and character.isascii() and character.isalnum():
            if character not in _CONTROLS:
                raise ValueError(f"Java has no escape \\{character}")
            return _CONTROLS[character]
        return character


def _wrong_pattern(source: str, cause: object) -> ValueError:
    return ValueError(f'the pattern "{source}" is wrong: {cause}.')


def _longest_group_number(digits: str, groups: int) -> str:
    """Return the digits that name a group: with two groups, `$12` is group 1 followed by a 2."""
    length = 1
    while length < len(digits) and int(digits[: length + 1]) <= groups:
        length += 1
    return digits[:length]


def _unquote(quoted: re.Match[str]) -> str:
    return quoted[0] if quoted[1] is None else "".join(rf"\x{{{ord(c):x}}}" for c in quoted[1])


def _escaped(character: str, special: str) -> str:
    if not character.isprintable():
        return character.encode("unicode_escape").decode()
    return f"\\{character}" if character in special else character


def _in_class(character: str) -> str:
    return _escaped(character, "\\[]^-&~|")
