"""The limits of stories, and all the reasons for which a wish is refused."""

from regesta.accounts.refusals import Conflict, Forbidden, Invalid, NotFound, Refusal

LONGEST_LINE = 200  # characters of a title, a byline or a topic
LONGEST_TEXT = 10_000
LONGEST_STORY = 200_000  # so that the editor's form stays within a request's size in any script
MOST_TOPICS = 20
MOST_CHAPTERS = 50
MOST_IN_A_CHAPTER = 3
MOST_IN_A_BASKET = 200
MOST_STORIES = 200  # of one user
MOST_FAVOURITES = 2_000
MOST_STARS = 5

REASONS: dict[str, tuple[type[Refusal], str]] = {
    "no_story": (NotFound, "There is no story with that id."),
    "no_chapter": (NotFound, "The story has no such chapter."),
    "no_object": (NotFound, "There is no object with that id."),
    "not_author": (Forbidden, "Only its author can change a story."),
    "not_ratable": (Forbidden, "Only other people's published stories can be rated."),
    "outdated": (Conflict, "The story has been changed meanwhile. Read it again first."),
    "incomplete": (Invalid, "To be published, a story needs a title and a chapter."),
    "no_choice": (Invalid, "There is no such language or licence."),
    "too_long": (Invalid, "This text can have at most {limit:,} characters."),
    "story_too_long": (Invalid, "A story can have at most {limit:,} characters in all."),
    "topics": (Invalid, "A story can have at most {limit} topics."),
    "chapters": (Invalid, "A story can have at most {limit} chapters."),
    "objects": (Invalid, "A chapter shows 1 to {limit} objects."),
    "basket": (Invalid, "A basket holds at most {limit} objects."),
    "stories": (Invalid, "A user can have at most {limit} stories."),
    "favourites": (Invalid, "A user can have at most {limit:,} favourites."),
    "stars": (Invalid, "A rating goes from 1 to {limit}."),
}


class Refused(Refusal):
    """The message is for programs. The portal words `reason` in the visitor's language."""

    def __init__(self, reason: str, limit: int = 0) -> None:
        self.reason, self.limit = reason, limit
        kind, message = REASONS[reason]
        self.status, self.code = kind.status, kind.code
        super().__init__(message.format(limit=limit))


class NoSuchStory(Refused):
    """Or there is one, and it is not the asker's to know."""

    def __init__(self) -> None:
        super().__init__("no_story")


def at_most(limit: int, count: int, reason: str) -> None:
    if count > limit:
        raise Refused(reason, limit)
