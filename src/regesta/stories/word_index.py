"""The word index by which published stories are found. It is a table in the store.

Words are split and folded as in the collection's index, so a search treats both alike.
"""

from sqlalchemy import ColumnElement, and_, delete, select, true

from regesta.indexes import analysis
from regesta.model.query import MAX_TERMS, Query
from regesta.store.tables import stories, story_words
from regesta.store.transaction import Transaction, storable
from regesta.stories.story import StoryContent

_MIN_PREFIX_LENGTH = 4  # a shorter word must match as a whole
_LAST_CHARACTER = "\U0010ffff"


def index(transaction: Transaction, id: str, content: StoryContent) -> None:
    """Index a story. Only the difference is written, as the editor saves after every few words."""
    in_title = set(analysis.indexed(content.title))
    wanted = {
        (word, word in in_title) for word in analysis.indexed("\n".join(content.searchable_texts()))
    }
    of_story = story_words.c.story == id
    query = select(story_words.c.word, story_words.c.in_title).where(of_story)
    present = {(row.word, row.in_title) for row in transaction.rows(query)}
    stale = [word for word, _ in present - wanted]
    transaction.execute_in(delete(story_words).where(of_story), story_words.c.word, stale)
    transaction.insert(story_words, [(word, id, flag) for word, flag in wanted - present])


def remove(transaction: Transaction, id: str) -> None:
    transaction.execute(delete(story_words).where(story_words.c.story == id))


def fold_title(title: str) -> str:
    """Fold a title for filters that ignore case and accents."""
    return analysis.fold(storable(title))


def terms_in(text: str) -> list[str]:
    """Split a search text into folded words, within the limits of any search."""
    found = (word for term in Query(text).terms() for word in analysis.tokens(analysis.fold(term)))
    return list(dict.fromkeys(found))[:MAX_TERMS]  # hyphens can join many words into one term


def has_all(terms: list[str], in_title: bool = False) -> ColumnElement[bool]:
    """Return the SQL condition for the stories that have all the terms."""
    where = story_words.c.in_title if in_title else true()
    having = (select(story_words.c.story).where(_matches(term), where) for term in terms)
    return and_(true(), *map(stories.c.id.in_, having))


def _matches(term: str) -> ColumnElement[bool]:
    if len(term) < _MIN_PREFIX_LENGTH:
        return story_words.c.word == term
    return (story_words.c.word >= term) & (story_words.c.word < term + _LAST_CHARACTER)
