"""A story and its chapters."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, get_args

from msgspec import Struct

Language = Literal["de", "en", "nl"]
Licence = Literal["CC0", "CC_BY", "CC_BY_SA", "CC_BY_ND", "CC_BY_NC", "CC_BY_NC_SA", "CC_BY_NC_ND"]
LANGUAGES: tuple[str, ...] = get_args(Language)
LICENCES: tuple[str, ...] = get_args(Licence)

OWN_TEXTS = ("title", "byline", "language", "licence", "introduction", "conclusion")


class Chapter(Struct, frozen=True):
    id: str
    objects: tuple[str, ...]
    text: str = ""


class Content(Struct, frozen=True):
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
    content: Content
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
