"""A story and its chapters."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from sys import maxsize
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from regesta.accounts.text import clean_text
from regesta.stories.errors import StoryError, check_limit

Language = Literal["de", "en", "nl"]
Licence = Literal["CC0", "CC_BY", "CC_BY_SA", "CC_BY_ND", "CC_BY_NC", "CC_BY_NC_SA", "CC_BY_NC_ND"]
LANGUAGES: tuple[str, ...] = get_args(Language)
LICENCES: tuple[str, ...] = get_args(Licence)

OWN_TEXTS = ("title", "byline", "language", "licence", "introduction", "conclusion")


class Chapter(Struct, frozen=True):
    id: str
    objects: tuple[str, ...]
    text: str = ""


class StoryContent(Struct, frozen=True):
    """What the author writes. It is stored as JSON, so a new member needs a default."""

    title: str = ""
    byline: str = ""
    language: str = "en"
    licence: str | None = None  # without one, the author keeps all rights
    introduction: str = ""
    conclusion: str = ""
    topics: tuple[str, ...] = ()
    chapters: tuple[Chapter, ...] = ()

    @property
    def objects(self) -> list[str]:
        return [id for chapter in self.chapters for id in chapter.objects]

    @property
    def texts(self) -> dict[str, str]:
        """All that can be typed or chosen, by name. A chapter's text goes by the chapter's id."""
        own = {name: getattr(self, name) or "" for name in OWN_TEXTS}
        return own | {chapter.id: chapter.text for chapter in self.chapters}

    @property
    def long_texts(self) -> dict[str, str]:
        """Those that would take an author long to write again."""
        own = {"introduction": self.introduction, "conclusion": self.conclusion}
        return own | {chapter.id: chapter.text for chapter in self.chapters}

    def prose(self) -> Iterator[str]:
        yield from (self.title, self.byline, self.introduction, self.conclusion, *self.topics)
        yield from (chapter.text for chapter in self.chapters)


class Story(Struct, frozen=True):
    """As the one who asked for it may see it."""

    id: str
    content: StoryContent
    version: int  # rises with each change of the content
    created: int  # milliseconds since 1970
    updated: int
    published: int | None
    is_hidden: bool  # by a curator
    is_mine: bool
    basket: tuple[str, ...]  # empty to all but the author
    rating: float | None
    ratings: int
    my_rating: int | None

    @property
    def is_public(self) -> bool:
        return self.published is not None and not self.is_hidden


def now() -> int:
    return time.time_ns() // 10**6


def time_of(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds // 1000, UTC)


_LINES = ("title", "byline", "topic")
_CHOICES = {"language": LANGUAGES, "licence": ("", *LICENCES)}


class TextEdit(Struct, frozen=True):
    text: str
    seen: str | None = None  # the fingerprint of the text that the author set out from


def fingerprint(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


def normalize_text(name: str, text: str) -> str:
    """The same whichever way it came: a form sends line breaks as CR LF."""
    text = clean_text(text, name, maxsize)
    return " ".join(text.split()) if name in _LINES else text.strip()


def checked(name: str, text: str) -> str:
    text = normalize_text(name, text)
    check_limit(MAX_LINE_LENGTH if name in _LINES else MAX_TEXT_LENGTH, len(text), "too_long")
    if name in _CHOICES and text not in _CHOICES[name]:
        raise StoryError("no_choice")
    return text


def checked_topics(topics: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(filter(None, (checked("topic", it) for it in topics))))
    check_limit(MAX_TOPICS, len(distinct), "topics")
    return distinct


def apply_edit(content: StoryContent, name: str, edit: TextEdit) -> StoryContent:
    """A text that the author left alone stays as it is, whatever has become of it meanwhile."""
    text, present = checked(name, edit.text), content.texts.get(name)
    if text == present or edit.seen == fingerprint(text):
        return content
    if present is None:
        raise StoryError("no_chapter")
    if edit.seen not in (None, fingerprint(present)):
        raise StoryError("outdated")
    length = sum(map(len, content.texts.values())) - len(present) + len(text)
    check_limit(MAX_STORY_LENGTH, length, "story_too_long")
    if name in OWN_TEXTS:
        return replace(content, **{name: (text or None) if name == "licence" else text})
    chapters = (replace(it, text=text) if it.id == name else it for it in content.chapters)
    return replace(content, chapters=tuple(chapters))


MAX_LINE_LENGTH = 200  # characters of a title, a byline or a topic


MAX_TEXT_LENGTH = 10_000


MAX_STORY_LENGTH = 200_000  # so that the editor's form stays within a request's size in any script


MAX_TOPICS = 20


MAX_CHAPTERS = 50


MAX_CHAPTER_OBJECTS = 3


MAX_BASKET_OBJECTS = 200


MAX_STORIES = 200  # of one user


MAX_FAVOURITES = 2_000


MAX_STARS = 5
