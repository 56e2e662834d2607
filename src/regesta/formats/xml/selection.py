"""The record element that a user names, and a suggestion for the user who does not."""

import re
from collections import Counter
from fnmatch import fnmatchcase

from regesta.errors import ConfigError, suggest
from regesta.formats.xml.tags import NAME, as_text, local_name

_START_TAG_NAME = re.compile(rb"<(%b)" % NAME)
_COMPONENT = re.compile(r"c(\d\d)?")
_REPLY_LISTS = (b"ListRecords", b"GetRecord", b"ListIdentifiers", b"records")
_MOST_PATHS = 10_000


class Selection:
    """Names such as "item", "list/item", "book,map" or "c[0-9]*". Prefixes do not count."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._paths = [
            [local_name(re.sub(rb"[<>]", b"", step)) for step in path.split(b"/") if step]
            for path in re.split(rb"[\s,|]+", re.sub(rb"\{[^}]*\}", b"", text.encode()))
            if path.strip(b"/")
        ]
        if not self._paths:
            raise ConfigError(f'"{text}" names no record element. Give a name such as "item".')
        self.names = {path[-1] for path in self._paths}
        self.is_one_name = len(self.names) == 1 and not re.search(r"[*?\[]", text)
        # With one name under one parent, an element of that name further in is a mere part.
        self.may_nest = not self.is_one_name or any(len(path) == 1 for path in self._paths)

    def matches(self, local: bytes, parents: list[bytes]) -> bool:
        return any(
            fnmatchcase(local, path[-1])
            and len(path) <= len(parents) + 1
            and all(map(fnmatchcase, reversed(parents), reversed(path[:-1])))
            for path in self._paths
        )

    def has_name(self, local: bytes) -> bool:
        return any(fnmatchcase(local, name) for name in self.names)

    def has_other_name_in(self, data: bytes, start: int, end: int) -> bool:
        """Whether a record could start in there, under another name than the outer one's."""
        if self.is_one_name:
            return False
        names = set(_START_TAG_NAME.findall(data, start, end))
        return any(self.has_name(local_name(name)) for name in names)


class Census:
    """The elements of a document in which no record was found."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[bytes, ...]] = Counter()
        self._with_attributes: set[tuple[bytes, ...]] = set()

    def add(self, path: tuple[bytes, ...], has_attributes: bool) -> None:
        if len(self._counts) < _MOST_PATHS or path in self._counts:
            self._counts[path] += 1
            if has_attributes:
                self._with_attributes.add(path)

    @property
    def roots(self) -> list[str]:
        return [as_text(path[0]) for path in self._counts if len(path) == 1]

    @property
    def is_hollow(self) -> bool:
        """Whether there is nothing but the root, which then is a list with nothing in it."""
        return all(len(path) == 1 for path in self._counts)

    @property
    def has_entries(self) -> bool:
        """Whether the list of an OAI or SRU reply holds more than a token."""
        entries = (path[2] for path in self._counts if len(path) > 2 and path[1] in _REPLY_LISTS)
        return any(name != b"resumptionToken" for name in entries)

    def advice(self, selection: Selection | None) -> str:
        best = f"--record '{self.likeliest()}'"
        if selection is None:
            return f"is XML of no known format. Name its record element, probably with {best}."
        names = {as_text(path[-1]) for path in self._counts}
        hint = suggest(selection.text.rpartition("/")[2], names)
        if selection.text.rpartition("/")[2] in names or "Did you mean" not in hint:
            hint = f" Try {best}."
        return f'has no element "{selection.text}".{hint}'

    def likeliest(self) -> str:
        if components := self._components():
            return components
        parents = {path[:-1] for path in self._counts}
        structured = parents | self._with_attributes
        repeated = [p for p, n in self._counts.items() if n > max(1, self._counts[p[:-1]])]
        # Records repeat, have parts, and hold the bulk of the document.
        candidates = [path for path in repeated if path in structured]
        if not candidates:
            return as_text(self._lone_record(parents)[-1])
        best = max(candidates, key=lambda path: (self._bulk(path), -len(path)))
        is_ambiguous = any(path[-1] == best[-1] and path != best for path in self._counts)
        return as_text(b"/".join(best[-2:] if is_ambiguous else best[-1:]))

    def _bulk(self, path: tuple[bytes, ...]) -> int:
        return sum(n for other, n in self._counts.items() if other[: len(path)] == path)

    def _lone_record(self, parents: set[tuple[bytes, ...]]) -> tuple[bytes, ...]:
        """The innermost element that holds everything."""
        path = next(iter(self._counts))
        while True:
            children = [other for other in self._counts if other[:-1] == path]
            if len(children) != 1 or children[0] not in parents:
                return path
            path = children[0]

    def _components(self) -> str | None:
        """The components of an EAD finding aid are all called c, or else c01 to c12."""
        names = {as_text(path[-1]) for path in self._counts if b"dsc" in path}
        found = {"c" if name == "c" else "c[0-9]*" for name in names if _COMPONENT.fullmatch(name)}
        return ",".join(sorted(found)) or None
