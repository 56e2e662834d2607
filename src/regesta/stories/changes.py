"""Beginning, revising, publishing and deleting a story."""

import secrets
from collections.abc import Iterable, Mapping, Sequence

from msgspec.json import encode
from msgspec.structs import replace
from sqlalchemy import delete as delete_from
from sqlalchemy import insert, update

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
    now,
)


def new_id() -> str:
    """Random, so that no gap between two ids tells of a draft."""
    return secrets.token_hex(8)


def create_story(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    texts: Mapping[str, str],
    objects: Sequence[str] = (),
    topics: Sequence[str] = (),
) -> Story:
    """A draft with a chapter for each object. A name may be an e-mail address, so it is cut."""
    check_limit(MAX_STORIES, transaction.count(stories, is_by(user)) + 1, "stories")
    check_limit(MAX_CHAPTERS, len(objects), "chapters")
    content = StoryContent(
        byline=normalize_text("byline", user.name.partition("@")[0])[:MAX_LINE_LENGTH],
        topics=checked_topics(topics),
        chapters=tuple(Chapter(new_id(), (id,)) for id in public_ids(catalogue, objects)),
    )
    for name, text in texts.items():
        content = apply_edit(content, name, TextEdit(text))
    id, begun = new_id(), now()
    row = {"id": id, "author": user.id, "version": 1, "created": begun, "updated": begun}
    state = {"basket": encode(content.objects).decode(), "hidden": False}
    transaction.execute(insert(stories).values(row | state | _columns(content)))
    return read_story(transaction, user, id)


def lock_for_change(
    transaction: Transaction, user: User, id: str, version: int | None = None
) -> Story:
    """Every change begins here. `version` is the one that the author has read, if they say."""
    story = require_author(lock_story(transaction, user, id))
    if version not in (None, story.version):
        raise StoryError("outdated")
    return story


def save(transaction: Transaction, story: Story, content: StoryContent) -> Story:
    """`story` comes from `lock_for_change`."""
    if content == story.content:
        return story
    story = replace(story, content=content, version=story.version + 1, updated=now())
    _set(transaction, story, **_columns(content), version=story.version, updated=story.updated)
    if story.published is not None:
        word_index.index(transaction, story.id, content)
    return story


def revise(
    transaction: Transaction,
    user: User,
    id: str,
    edits: Mapping[str, TextEdit],
    topics: Sequence[str] | None = None,
) -> tuple[Story, dict[str, StoryError]]:
    """Saves each edit that can be saved, and tells by their names why the others cannot."""
    story = lock_for_change(transaction, user, id)
    content, refused = story.content, {}
    if topics is not None:
        content = replace(content, topics=checked_topics(topics))
    for name, edit in edits.items():
        try:
            content = apply_edit(content, name, edit)
        except StoryError as refusal:
            refused[name] = refusal
    return save(transaction, story, content), refused


def publish(transaction: Transaction, user: User, id: str) -> Story:
    """A story that a curator has hidden stays hidden."""
    story = lock_for_change(transaction, user, id)
    if not (story.content.title and story.content.chapters):
        raise StoryError("incomplete")
    story = replace(story, published=story.published or now())
    _set(transaction, story, published=story.published)
    word_index.index(transaction, story.id, story.content)
    return story


def unpublish(transaction: Transaction, user: User, id: str) -> Story:
    story = lock_for_change(transaction, user, id)
    _set(transaction, story, published=None)
    word_index.forget(transaction, story.id)
    return replace(story, published=None)


def delete_story(transaction: Transaction, user: User, id: str) -> None:
    delete_rows(transaction, lock_for_change(transaction, user, id).id)


def delete_rows(transaction: Transaction, id: str) -> None:
    transaction.execute(delete_from(stories).where(stories.c.id == id))
    transaction.execute(delete_from(ratings).where(ratings.c.story == id))
    word_index.forget(transaction, id)


def _columns(content: StoryContent) -> dict[str, str]:
    titles = {"title": content.title, "folded_title": word_index.fold_title(content.title)}
    return titles | {"content": encode(content).decode()}


def _set(transaction: Transaction, story: Story, **values: object) -> None:
    transaction.execute(update(stories).where(stories.c.id == story.id).values(values))


def add_chapter(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    story_id: str,
    objects: Sequence[str],
    text: str = "",
) -> Story:
    """The new chapter is the last."""
    story = lock_for_change(transaction, user, story_id)
    check_limit(MAX_CHAPTERS, len(story.content.chapters) + 1, "chapters")
    chapter = Chapter(new_id(), _objects(catalogue, objects))
    content = replace(story.content, chapters=(*story.content.chapters, chapter))
    return save(transaction, story, apply_edit(content, chapter.id, TextEdit(text)))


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
    chosen = _objects(catalogue, objects, held=chapters[position].objects)
    chapters[position] = replace(chapters[position], objects=chosen)
    return _save(transaction, story, chapters)


def move_chapter(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, position: int
) -> Story:
    """Positions count from 0. One past either end means that end."""
    story = lock_for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    chapters.insert(max(position, 0), chapters.pop(chapter_position(story, chapter_id)))
    return _save(transaction, story, chapters)


def remove_chapter(
    transaction: Transaction, user: User, story_id: str, chapter_id: str, seen: str | None = None
) -> Story:
    """`seen` is the fingerprint of the text that the author means to give up."""
    story = lock_for_change(transaction, user, story_id)
    chapters = list(story.content.chapters)
    removed = chapters.pop(chapter_position(story, chapter_id))
    if seen not in (None, fingerprint(removed.text)):
        raise StoryError("outdated")
    return _save(transaction, story, chapters)


def chapter_position(story: Story, chapter_id: str) -> int:
    for position, chapter in enumerate(story.content.chapters):
        if chapter.id == chapter_id:
            return position
    raise StoryError("no_chapter")


def _objects(catalogue: Catalogue, ids: Sequence[str], held: Sequence[str] = ()) -> tuple[str, ...]:
    if not 1 <= len(set(ids)) <= MAX_CHAPTER_OBJECTS:
        raise StoryError("objects", MAX_CHAPTER_OBJECTS)
    return tuple(public_ids(catalogue, ids, held))


def _save(transaction: Transaction, story: Story, chapters: Iterable[Chapter]) -> Story:
    return save(transaction, story, replace(story.content, chapters=tuple(chapters)))


def rate(transaction: Transaction, user: User, id: str, stars: int) -> Story:
    """It takes the place of the reader's earlier rating."""
    story = lock_story(transaction, user, id)
    if story.is_mine or not story.is_public:
        raise StoryError("not_ratable")
    if not 1 <= stars <= MAX_STARS:
        raise StoryError("stars", MAX_STARS)
    transaction.upsert(ratings, [(story.id, user.id, stars)])
    return read_story(transaction, user, id)


def _with_basket(transaction: Transaction, story: Story, basket: Sequence[str]) -> Story:
    """Readers see no basket, so neither the version nor the date moves."""
    change = update(stories).where(stories.c.id == story.id)
    transaction.execute(change.values(basket=encode(basket).decode()))
    return replace(story, basket=tuple(basket))


def add_to_basket(
    transaction: Transaction, user: User, catalogue: Catalogue, story_id: str, id: str
) -> Story:
    story = lock_for_change(transaction, user, story_id)
    basket = public_ids(catalogue, [*story.basket, id], held=story.basket)
    check_limit(MAX_BASKET_OBJECTS, len(basket), "basket")
    return _with_basket(transaction, story, basket)


def remove_from_basket(transaction: Transaction, user: User, story_id: str, id: str) -> Story:
    story = lock_for_change(transaction, user, story_id)
    return _with_basket(transaction, story, [it for it in story.basket if it != id])
