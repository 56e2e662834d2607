"""Changes to a story: its author creates, edits, publishes and deletes it, and readers rate it.

Each function runs in its caller's transaction, and checks that the user may make the change.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence

from msgspec.json import encode
from msgspec.structs import replace
from sqlalchemy import delete, insert, update

from regesta.accounts.users import User
from regesta.search.service import Catalogue
from regesta.store.tables import ratings, stories
from regesta.store.transaction import Transaction
from regesta.stories import word_index
from regesta.stories.errors import StoryError, check_limit
from regesta.stories.objects import public_ids
from regesta.stories.queries import is_by, lock_story, read_story, require_author
from regesta.stories.story import (
    MAX_BASKET_OBJECTS,
    MAX_CHAPTER_OBJECTS,
    MAX_CHAPTERS,
    MAX_LINE_LENGTH,
    MAX_STARS,
    MAX_STORIES,
    Chapter,
    Story,
    StoryContent,
    TextEdit,
    apply_edit,
    checked_topics,
    fingerprint,
    normalize_text,
    now_in_milliseconds,
)


def create_story(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    texts: Mapping[str, str],
    objects: Sequence[str] = (),
    topics: Sequence[str] = (),
) -> Story:
    """Create a draft with a chapter for each object."""
    check_limit(MAX_STORIES, transaction.count(stories, is_by(user)) + 1, "stories")
    check_limit(MAX_CHAPTERS, len(objects), "chapters")
    author = user.name.partition("@")[0]  # a name may be an e-mail address
    content = StoryContent(
        byline=normalize_text("byline", author)[:MAX_LINE_LENGTH],
        topics=checked_topics(topics),
        chapters=tuple(Chapter(_new_id(), (id,)) for id in public_ids(catalogue, objects)),
    )
    for name, text in texts.items():
        content = apply_edit(content, name, TextEdit(text))
    id, now = _new_id(), now_in_milliseconds()
    row = {"id": id, "author": user.id, "version": 1, "created": now, "updated": now}
    state = {"basket": encode(content.objects).decode(), "hidden": False}
    transaction.execute(insert(stories).values(row | state | _content_columns(content)))
    return read_story(transaction, user, id)


def lock_for_change(
    transaction: Transaction, user: User, id: str, version: int | None = None
) -> Story:
    """Lock a story for its author. Every change by an author begins here.

    `version` is the one that the author has read. If it is given, it must be the current one.
    """
    story = require_author(lock_story(transaction, user, id))
    if version not in (None, story.version):
        raise StoryError("outdated")
    return story


def revise(
    transaction: Transaction,
    user: User,
    id: str,
    edits: Mapping[str, TextEdit],
    topics: Sequence[str] | None = None,
) -> tuple[Story, dict[str, StoryError]]:
    """Save each edit that can be saved. Return the story, and the others' errors by name."""
    story = lock_for_change(transaction, user, id)
    content, errors = story.content, {}
    if topics is not None:
        content = replace(content, topics=checked_topics(topics))
    for name, edit in edits.items():
        try:
            content = apply_edit(content, name, edit)
        except StoryError as error:
            errors[name] = error
    return _save(transaction, story, content), errors


def publish(transaction: Transaction, user: User, id: str) -> Story:
    """Publish a story. If a curator has hidden it, it stays hidden."""
    story = lock_for_change(transaction, user, id)
    if not (story.content.title and story.content.chapters):
        raise StoryError("incomplete")
    story = replace(story, published=story.published or now_in_milliseconds())
    _update(transaction, story, published=story.published)
    word_index.index(transaction, story.id, story.content)
    return story


def unpublish(transaction: Transaction, user: User, id: str) -> Story:
    story = lock_for_change(transaction, user, id)
    _update(transaction, story, published=None)
    word_index.remove(transaction, story.id)
    return replace(story, published=None)


def delete_story(transaction: Transaction, user: User, id: str) -> None:
    delete_rows(transaction, lock_for_change(transaction, user, id).id)


def delete_rows(transaction: Transaction, id: str) -> None:
    """Delete a story with its ratings and indexed words. This alone does not check the user."""
    transaction.execute(delete(stories).where(stories.c.id == id))
    transaction.execute(delete(ratings).where(ratings.c.story == id))
    word_index.remove(transaction, id)


def add_chapter(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    story_id: str,
    objects: Sequence[str],
    text: str = "",
) -> Story:
    """Add a chapter at the story's end."""
    story = lock_for_change(transaction, user, story_id)
    check_limit(MAX_CHAPTERS, len(story.content.chapters) + 1, "chapters")
    chapter = Chapter(_new_id(), _chapter_objects(catalogue, objects))
    content = replace(story.content, chapters=(*story.content.chapters, chapter))
    return _save(transaction, story, apply_edit(content, chapter.id, TextEdit(text)))


def set_chapter_objects(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    story_id: str,
    chapter_id: str,
    objects: Sequence[str],
) -> Story:
    story = lock_for_change(transaction, user, story_id)
    chapters, position = list(story.content.chapters), chapter_position(story, chapter_id)
    chosen = _chapter_objects(catalogue, objects, present=chapters[position].objects)
    chapters[position] = replace(chapters[position], objects=chosen)
    return _save_chapters(transaction, story, chapters)


def move_chapter(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, position: int
) -> Story:
    """Move a chapter to a position, counted from 0. A position past either end means that end."""
    story = lock_for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    chapters.insert(max(position, 0), chapters.pop(chapter_position(story, chapter_id)))
    return _save_chapters(transaction, story, chapters)


def remove_chapter(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, seen: str | None = None
) -> Story:
    """Remove a chapter. `seen` is the fingerprint of the text that the author means to give up."""
    story = lock_for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    removed = chapters.pop(chapter_position(story, chapter_id))
    if seen not in (None, fingerprint(removed.text)):
        raise StoryError("outdated")
    return _save_chapters(transaction, story, chapters)


def chapter_position(story: Story, chapter_id: str) -> int:
    for position, chapter in enumerate(story.content.chapters):
        if chapter.id == chapter_id:
            return position
    raise StoryError("no_chapter")


def add_to_basket(
    transaction: Transaction, user: User, catalogue: Catalogue, story_id: str, id: str
) -> Story:
    story = lock_for_change(transaction, user, story_id)
    basket = public_ids(catalogue, [*story.basket, id], present=story.basket)
    check_limit(MAX_BASKET_OBJECTS, len(basket), "basket")
    return _save_basket(transaction, story, basket)


def remove_from_basket(transaction: Transaction, user: User, story_id: str, id: str) -> Story:
    story = lock_for_change(transaction, user, story_id)
    return _save_basket(transaction, story, [it for it in story.basket if it != id])


def rate(transaction: Transaction, user: User, id: str, stars: int) -> Story:
    """Rate somebody else's public story. This replaces the reader's earlier rating."""
    story = lock_story(transaction, user, id)
    if story.is_mine or not story.is_public:
        raise StoryError("not_ratable")
    if not 1 <= stars <= MAX_STARS:
        raise StoryError("stars", MAX_STARS)
    transaction.upsert(ratings, [(story.id, user.id, stars)])
    return read_story(transaction, user, id)


def _new_id() -> str:
    """Return a random id. With serial numbers, a gap would give away a draft."""
    return secrets.token_hex(8)


def _chapter_objects(
    catalogue: Catalogue, ids: Sequence[str], present: Sequence[str] = ()
) -> tuple[str, ...]:
    if not 1 <= len(set(ids)) <= MAX_CHAPTER_OBJECTS:
        raise StoryError("objects", MAX_CHAPTER_OBJECTS)
    return tuple(public_ids(catalogue, ids, present))


def _save(transaction: Transaction, story: Story, content: StoryContent) -> Story:
    """Store new content as the next version. `story` must come from `lock_for_change`."""
    if content == story.content:
        return story
    version, now = story.version + 1, now_in_milliseconds()
    _update(transaction, story, **_content_columns(content), version=version, updated=now)
    if story.published is not None:
        word_index.index(transaction, story.id, content)
    return replace(story, content=content, version=version, updated=now)


def _save_chapters(transaction: Transaction, story: Story, chapters: Iterable[Chapter]) -> Story:
    return _save(transaction, story, replace(story.content, chapters=tuple(chapters)))


def _save_basket(transaction: Transaction, story: Story, basket: Sequence[str]) -> Story:
    """Store a basket. Readers do not see it, so the story's version and date stay as they are."""
    _update(transaction, story, basket=encode(basket).decode())
    return replace(story, basket=tuple(basket))


def _content_columns(content: StoryContent) -> dict[str, str]:
    titles = {"title": content.title, "folded_title": word_index.fold_title(content.title)}
    return titles | {"content": encode(content).decode()}


def _update(transaction: Transaction, story: Story, **values: object) -> None:
    transaction.execute(update(stories).where(stories.c.id == story.id).values(values))
