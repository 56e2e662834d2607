"""Telling an envelope around records from a single record that has lists of its own."""

import io
import re
from dataclasses import dataclass, field

from regesta.errors import InputError
from regesta.formats.json.damage import Damage
from regesta.formats.json.scanner import Scanner

_DEPTH = 5  # envelopes are shallow

# Keys are compared in lower case and without punctuation.
_RECORD_LIST = re.compile(
    r"records?|recordlist|items|results?|docs|documents|data|hits|rows|objects|entries"
    r"|features|graph|(hydra)?members?|ordereditems|bindings|value"
)
_IDENTITY = re.compile(
    r"(?!request|query|scroll|search|trace|job|export|valid|paid).*id"
    r"|identifier|priref|(object|inventory)number|title|titel|name|label|leader"
)
_COUNT = re.compile(r".*(total|numfound|numberof).*|.*(?<!ac)count|hits")
_ABOUT_THE_FILE = re.compile(
    r"(export|generat|creat|updat|request|query|schema|licen|next|prev|page|perpage).*"
    r"|.*(version|timestamp)|context|source|status|success|ok|offset|start|limit|size|took|date"
)


@dataclass
class Outline:
    """What the first object of a file holds, leaving aside the insides of its lists."""

    lists: list[str] = field(default_factory=list)  # paths to lists of objects
    plain: list[str] = field(default_factory=list)  # the outermost keys with plain values
    objects: int = 0  # how many of the outermost keys hold an object
    counts: bool = False  # some key states a number of records
    has_neighbour: bool = False  # another value follows the object

    def records_path(self, origin: str) -> str | None:
        """The path to the records, or None if the object is itself a record."""
        named = [path for path in self.lists if _RECORD_LIST.fullmatch(_last_word(path))]
        if self.is_identified():
            counted = self.counts or [_last_word(path) for path in named] == ["records"]
            candidates = named if counted and not self.has_neighbour else []
        elif named or self.has_neighbour:
            candidates = named
        else:
            bare = all(_ABOUT_THE_FILE.fullmatch(k) or _COUNT.fullmatch(k) for k in self.plain)
            candidates = self.lists if bare else []
        if len(candidates) > 1:
            raise InputError(
                f"{origin}: several lists could hold the records. Choose one with --record: "
                f"{', '.join(candidates[:8])}. With --record . the whole object is one record."
            )
        return candidates[0] if candidates else None

    def is_identified(self) -> bool:
        return any(map(_IDENTITY.fullmatch, self.plain))

    def holds_only_objects(self) -> bool:
        """As a file does whose records are keyed by their ids."""
        return self.objects > 1 and not self.plain and not self.has_neighbour

    def doubtful_lists(self) -> list[str]:
        """For an object that is read as one record: the lists that might be meant instead."""
        if self.has_neighbour:
            return []
        if self.is_identified() and len(self.lists) > 1:
            return [path for path in self.lists if _RECORD_LIST.fullmatch(_last_word(path))]
        return self.lists


def outline(head: str) -> Outline:
    """Outline the object that `head` begins with, as far as it is there and sound."""
    found, scanner = Outline(), Scanner(io.StringIO(head).read)
    try:
        if scanner.peek() == "{":
            _survey(scanner, (), found)
            found.has_neighbour = scanner.peek() == "{"
    except Damage:
        found.has_neighbour = re.search(r"[\r\n]\{", head) is not None and head[1:2] != "\n"
    return found


def opens_list_of_objects(scanner: Scanner) -> bool:
    return scanner.peek() == "[" and scanner.ahead(200)[1:].lstrip().startswith("{")


def _survey(scanner: Scanner, parents: tuple[str, ...], found: Outline) -> None:
    for key in scanner.members():
        first, word = scanner.peek(), _word(key)
        if first == "{" and len(parents) < _DEPTH:
            found.objects += not parents
            _survey(scanner, (*parents, key), found)
            continue
        if first == "[":
            empty = scanner.ahead(200)[1:].lstrip().startswith("]")
            if opens_list_of_objects(scanner) or (empty and _RECORD_LIST.fullmatch(word)):
                found.lists.append(".".join((*parents, key)))
        else:
            found.counts = found.counts or bool(_COUNT.fullmatch(word) and first in '"0123456789')
            if not parents:
                found.plain.append(word)
        scanner.skip()


def _word(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _last_word(path: str) -> str:
    return _word(path.rpartition(".")[2])
