"""What an author types, on its way into a story."""

from collections.abc import Iterable
from hashlib import blake2b
from sys import maxsize

from msgspec import Struct
from msgspec.structs import replace

from regesta.accounts.texts import clean
from regesta.stories.refusals import (
    LONGEST_LINE,
    LONGEST_STORY,
    LONGEST_TEXT,
    MOST_TOPICS,
    Refused,
    at_most,
)
from regesta.stories.story import LANGUAGES, LICENCES, OWN_TEXTS, Content

_LINES = ("title", "byline", "topic")
_CHOICES = {"language": LANGUAGES, "licence": ("", *LICENCES)}


class Edit(Struct, frozen=True):
    text: str
    seen: str | None = None  # the fingerprint of the text that the author set out from


def fingerprint(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


def tidy(name: str, text: str) -> str:
    """The same whichever way it came: a form sends line breaks as CR LF."""
    text = clean(text, name, maxsize)
    return " ".join(text.split()) if name in _LINES else text.strip()


def checked(name: str, text: str) -> str:
    text = tidy(name, text)
    at_most(LONGEST_LINE if name in _LINES else LONGEST_TEXT, len(text), "too_long")
    if name in _CHOICES and text not in _CHOICES[name]:
        raise Refused("no_choice")
    return text


def checked_topics(topics: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(filter(None, (checked("topic", it) for it in topics))))
    at_most(MOST_TOPICS, len(distinct), "topics")
    return distinct


def edited(content: Content, name: str, edit: Edit) -> Content:
    """A text that the author left alone stays as it is, whatever has become of it meanwhile."""
    text, present = checked(name, edit.text), content.texts.get(name)
    if text == present or edit.seen == fingerprint(text):
        return content
    if present is None:
        raise Refused("no_chapter")
    if edit.seen not in (None, fingerprint(present)):
        raise Refused("outdated")
    length = sum(map(len, content.texts.values())) - len(present) + len(text)
    at_most(LONGEST_STORY, length, "story_too_long")
    if name in OWN_TEXTS:
        return replace(content, **{name: (text or None) if name == "licence" else text})
    chapters = (replace(it, text=text) if it.id == name else it for it in content.chapters)
    return replace(content, chapters=tuple(chapters))
