"""The reasons for which a request about a story is refused, and the error that carries one."""

from regesta.accounts.errors import Conflict, Forbidden, InvalidInput, NotFound, VisitorError
from regesta.errors import Translatable

REASONS: dict[str, tuple[type[VisitorError], str]] = {
    "no_story": (NotFound, Translatable("There is no story with that id.")),
    "no_chapter": (NotFound, "The story has no such chapter."),
    "no_object": (NotFound, "There is no object with that id."),
    "not_author": (Forbidden, Translatable("Only its author can change a story.")),
    "not_ratable": (Forbidden, "Only other people's published stories can be rated."),
    "outdated": (Conflict, "The story has been changed meanwhile. Read it again first."),
    "incomplete": (InvalidInput, "To be published, a story needs a title and a chapter."),
    "no_choice": (InvalidInput, "There is no such language or licence."),
    "too_long": (InvalidInput, "This text can have at most {limit} characters."),
    "story_too_long": (InvalidInput, "A story can have at most {limit} characters in all."),
    "topics": (InvalidInput, "A story can have at most {limit} topics."),
    "chapters": (InvalidInput, "A story can have at most {limit} chapters."),
    "objects": (InvalidInput, "A chapter shows 1 to {limit} objects."),
    "basket": (InvalidInput, "A basket holds at most {limit} objects."),
    "stories": (InvalidInput, "A user can have at most {limit} stories."),
    "favourites": (InvalidInput, "A user can have at most {limit} favourites."),
    "stars": (InvalidInput, "A rating goes from 1 to {limit}."),
}


class StoryError(VisitorError):
    """A refused request about a story. `reason` is a key of `REASONS`.

    The message is for API clients. The portal shows the reason in the visitor's language.
    """

    def __init__(self, reason: str, limit: int = 0) -> None:
        self.reason, self.limit = reason, limit
        kind, message = REASONS[reason]
        self.status, self.code = kind.status, kind.code
        super().__init__(Translatable(message, limit=limit))


class NoSuchStory(StoryError):
    """The story does not exist, or this visitor may not know that it does."""

    def __init__(self) -> None:
        super().__init__("no_story")


def check_limit(limit: int, count: int, reason: str) -> None:
    """Raise a `StoryError` for `reason` if `count` is over `limit`."""
    if count > limit:
        raise StoryError(reason, limit)
