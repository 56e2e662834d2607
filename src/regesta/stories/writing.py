"""Beginning, revising, publishing and deleting a story."""

import secrets
from collections.abc import Mapping, Sequence

from msgspec.json import encode
from msgspec.structs import replace
from sqlalchemy import delete as delete_from
from sqlalchemy import insert, update

from regesta.accounts.users import User
from regesta.search.catalogue import Catalogue
from regesta.store.story_tables import ratings, stories
from regesta.store.transaction import Transaction
from regesta.stories import words
from regesta.stories.objects import public_ids
from regesta.stories.reading import is_by, locked, own, readable
from regesta.stories.refusals import LONGEST_LINE, MOST_CHAPTERS, MOST_STORIES, Refused, at_most
from regesta.stories.story import Chapter, Content, Story, now
from regesta.stories.texts import Edit, checked_topics, edited, tidy


def new_id() -> str:
    """Random, so that no gap between two ids tells of a draft."""
    return secrets.token_hex(8)


def create(
    transaction: Transaction,
    user: User,
    catalogue: Catalogue,
    texts: Mapping[str, str],
    objects: Sequence[str] = (),
    topics: Sequence[str] = (),
) -> Story:
    """A draft with a chapter for each object. A name may be an e-mail address, so it is cut."""
    at_most(MOST_STORIES, transaction.count(stories, is_by(user)) + 1, "stories")
    at_most(MOST_CHAPTERS, len(objects), "chapters")
    content = Content(
        byline=tidy("byline", user.name.partition("@")[0])[:LONGEST_LINE],
        topics=checked_topics(topics),
        chapters=tuple(Chapter(new_id(), (id,)) for id in public_ids(catalogue, objects)),
    )
    for name, text in texts.items():
        content = edited(content, name, Edit(text))
    id, begun = new_id(), now()
    row = {"id": id, "author": user.id, "version": 1, "created": begun, "updated": begun}
    state = {"basket": encode(content.objects).decode(), "hidden": False}
    transaction.execute(insert(stories).values(row | state | _columns(content)))
    return readable(transaction, user, id)


def for_change(transaction: Transaction, user: User, id: str, version: int | None = None) -> Story:
    """Every change begins here. `version` is the one that the author has read, if they say."""
    story = own(locked(transaction, user, id))
    if version not in (None, story.version):
        raise Refused("outdated")
    return story


def save(transaction: Transaction, story: Story, content: Content) -> Story:
    """`story` comes from `for_change`."""
    if content == story.content:
        return story
    story = replace(story, content=content, version=story.version + 1, updated=now())
    _set(transaction, story, **_columns(content), version=story.version, updated=story.updated)
    if story.published is not None:
        words.index(transaction, story.id, content)
    return story


def revise(
    transaction: Transaction,
    user: User,
    id: str,
    edits: Mapping[str, Edit],
    topics: Sequence[str] | None = None,
) -> tuple[Story, dict[str, Refused]]:
    """Saves each edit that can be saved, and tells by their names why the others cannot."""
    story = for_change(transaction, user, id)
    content, refused = story.content, {}
    if topics is not None:
        content = replace(content, topics=checked_topics(topics))
    for name, edit in edits.items():
        try:
            content = edited(content, name, edit)
        except Refused as refusal:
            refused[name] = refusal
    return save(transaction, story, content), refused


def publish(transaction: Transaction, user: User, id: str) -> Story:
    """A story that a curator has hidden stays hidden."""
    story = for_change(transaction, user, id)
    if not (story.content.title and story.content.chapters):
        raise Refused("incomplete")
    story = replace(story, published=story.published or now())
    _set(transaction, story, published=story.published)
    words.index(transaction, story.id, story.content)
    return story


def withdraw(transaction: Transaction, user: User, id: str) -> Story:
    story = for_change(transaction, user, id)
    _set(transaction, story, published=None)
    words.forget(transaction, story.id)
    return replace(story, published=None)


def delete(transaction: Transaction, user: User, id: str) -> None:
    destroy(transaction, for_change(transaction, user, id).id)


def destroy(transaction: Transaction, id: str) -> None:
    transaction.execute(delete_from(stories).where(stories.c.id == id))
    transaction.execute(delete_from(ratings).where(ratings.c.story == id))
    words.forget(transaction, id)


def _columns(content: Content) -> dict[str, str]:
    titles = {"title": content.title, "folded_title": words.folded(content.title)}
    return titles | {"content": encode(content).decode()}


def _set(transaction: Transaction, story: Story, **values: object) -> None:
    transaction.execute(update(stories).where(stories.c.id == story.id).values(values))
