"""A story, its chapters and its limits, and the rules for editing its texts.

Nothing here touches the store. `queries` reads stories, and `changes` writes them.
"""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from sys import maxsize

from msgspec import Struct
from msgspec.structs import replace

from regesta.accounts.text import clean_text
from regesta.stories.errors import StoryError, check_limit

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

LANGUAGES = ("de", "en", "nl")
LICENCES = ("CC0", "CC_BY", "CC_BY_SA", "CC_BY_ND", "CC_BY_NC", "CC_BY_NC_SA", "CC_BY_NC_ND")

_TEXT_FIELDS = ("title", "byline", "language", "licence", "introduction", "conclusion")
_SINGLE_LINE = ("title", "byline", "topic")
_CHOICES = {"language": LANGUAGES, "licence": ("", *LICENCES)}


class Chapter(Struct, frozen=True):
    """A part of a story: the ids of a few objects, and the author's text about them."""

    id: str
    objects: tuple[str, ...]
    text: str = ""


class StoryContent(Struct, frozen=True):
    """What the author writes. It is stored as JSON, so a new field needs a default."""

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
        """The ids of the objects in all chapters, in order."""
        return [id for chapter in self.chapters for id in chapter.objects]

    @property
    def texts(self) -> dict[str, str]:
        """All that the author can type or choose, by name. A chapter's name is its id."""
        fields = {name: getattr(self, name) or "" for name in _TEXT_FIELDS}
        return fields | {chapter.id: chapter.text for chapter in self.chapters}

    @property
    def long_texts(self) -> dict[str, str]:
        """The texts that would take an author long to write again, by name."""
        fields = {"introduction": self.introduction, "conclusion": self.conclusion}
        return fields | {chapter.id: chapter.text for chapter in self.chapters}

    def searchable_texts(self) -> Iterator[str]:
        yield from (self.title, self.byline, self.introduction, self.conclusion, *self.topics)
        yield from (chapter.text for chapter in self.chapters)


class Story(Struct, frozen=True):
    """A story as one visitor may see it."""

    id: str
    content: StoryContent
    version: int  # rises with each change of the content
    created: int  # milliseconds since 1970
    updated: int
    published: int | None
    is_hidden: bool  # by a curator
    is_mine: bool
    basket: tuple[str, ...]  # objects collected for later use; empty to all but the author
    rating: float | None  # the mean
    ratings: int  # their number
    my_rating: int | None

    @property
    def is_public(self) -> bool:
        return self.published is not None and not self.is_hidden


class TextEdit(Struct, frozen=True):
    """A new value for one of a story's texts."""

    text: str
    seen: str | None = None  # the fingerprint of the text that the author started from


def apply_edit(content: StoryContent, name: str, edit: TextEdit) -> StoryContent:
    """Return the content with one text replaced, unless it was changed elsewhere meanwhile.

    If the author has not touched the text, the stored one stays, whatever has become of it.
    """
    text, current = _checked_text(name, edit.text), content.texts.get(name)
    if text == current or edit.seen == fingerprint(text):
        return content
    if current is None:
        raise StoryError("no_chapter")
    if edit.seen not in (None, fingerprint(current)):
        raise StoryError("outdated")
    length = sum(map(len, content.texts.values())) - len(current) + len(text)
    check_limit(MAX_STORY_LENGTH, length, "story_too_long")
    if name in _TEXT_FIELDS:
        return replace(content, **{name: (text or None) if name == "licence" else text})
    chapters = (replace(it, text=text) if it.id == name else it for it in content.chapters)
    return replace(content, chapters=tuple(chapters))


def fingerprint(text: str) -> str:
    """Return a short hash, by which an edit says which text it replaces."""
    return blake2b(text.encode(), digest_size=8).hexdigest()


def normalize_text(name: str, text: str) -> str:
    """Clean a text, so that it is the same from the API and from a form, which sends CR LF."""
    text = clean_text(text, name, maxsize)
    return " ".join(text.split()) if name in _SINGLE_LINE else text.strip()


def checked_topics(topics: Iterable[str]) -> tuple[str, ...]:
    """Return the topics cleaned and each once, or raise if there are too many."""
    distinct = tuple(dict.fromkeys(filter(None, (_checked_text("topic", it) for it in topics))))
    check_limit(MAX_TOPICS, len(distinct), "topics")
    return distinct


def now_in_milliseconds() -> int:
    return time.time_ns() // 10**6


def time_of(milliseconds: int) -> datetime:
    """Convert one of a story's timestamps, to the second."""
    return datetime.fromtimestamp(milliseconds // 1000, UTC)


def _checked_text(name: str, text: str) -> str:
    text = normalize_text(name, text)
    check_limit(MAX_LINE_LENGTH if name in _SINGLE_LINE else MAX_TEXT_LENGTH, len(text), "too_long")
    if name in _CHOICES and text not in _CHOICES[name]:
        raise StoryError("no_choice")
    return text
