"""Adding, rearranging and removing chapters."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from regesta.accounts.users import User
from regesta.search.catalogue import Catalogue
from regesta.store.transaction import Transaction
from regesta.stories.objects import public_ids
from regesta.stories.refusals import MOST_CHAPTERS, MOST_IN_A_CHAPTER, Refused, at_most
from regesta.stories.story import Chapter, Story
from regesta.stories.texts import Edit, edited, fingerprint
from regesta.stories.writing import for_change, new_id, save


def add(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    story_id: str,
    objects: Sequence[str],
    text: str = "",
) -> Story:
    """The new chapter is the last."""
    story = for_change(transaction, user, story_id)
    at_most(MOST_CHAPTERS, len(story.content.chapters) + 1, "chapters")
    chapter = Chapter(new_id(), _objects(catalogue, objects))
    content = replace(story.content, chapters=(*story.content.chapters, chapter))
    return save(transaction, story, edited(content, chapter.id, Edit(text)))


def set_objects(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    story_id: str,
    chapter_id: str,
    objects: Sequence[str],
) -> Story:
    story = for_change(transaction, user, story_id)
    chapters, position = list(story.content.chapters), position_of(story, chapter_id)
    chosen = _objects(catalogue, objects, held=chapters[position].objects)
    chapters[position] = replace(chapters[position], objects=chosen)
    return _save(transaction, story, chapters)


def move(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, position: int
) -> Story:
    """Positions count from 0. One past either end means that end."""
    story = for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    chapters.insert(max(position, 0), chapters.pop(position_of(story, chapter_id)))
    return _save(transaction, story, chapters)


def remove(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, seen: str | None = None
) -> Story:
    """`seen` is the fingerprint of the text that the author means to give up."""
    story = for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    removed = chapters.pop(position_of(story, chapter_id))
    if seen not in (None, fingerprint(removed.text)):
        raise Refused("outdated")
    return _save(transaction, story, chapters)


def position_of(story: Story, chapter_id: str) -> int:
    for position, chapter in enumerate(story.content.chapters):
        if chapter.id == chapter_id:
            return position
    raise Refused("no_chapter")


def _objects(catalogue: Catalogue, ids: Sequence[str], held: Sequence[str] = ()) -> tuple[str, ...]:
    if not 1 <= len(set(ids)) <= MOST_IN_A_CHAPTER:
        raise Refused("objects", MOST_IN_A_CHAPTER)
    return tuple(public_ids(catalogue, ids, held))


def _save(transaction: Transaction, story: Story, chapters: Iterable[Chapter]) -> Story:
    return save(transaction, story, replace(story.content, chapters=tuple(chapters)))
