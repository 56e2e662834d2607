"""The pages for reading and rating stories, and for a visitor's own stories and favourites."""

from collections.abc import Sequence
from math import ceil
from urllib.parse import unquote, urlencode

from babel.dates import format_date
from babel.numbers import format_decimal
from msgspec import Struct
from starlette.responses import Response

from regesta.accounts.errors import InvalidInput
from regesta.errors import Translatable
from regesta.search.service import Item
from regesta.stories import changes, favourites, queries
from regesta.stories.changes import add_to_basket, remove_from_basket
from regesta.stories.errors import StoryError
from regesta.stories.story import LANGUAGES, MAX_STARS, MAX_STORIES, Story, time_of
from regesta.web.portal.context import PageContext, PageHandler, PageRouter
from regesta.web.portal.documents import DocumentSummary
from regesta.web.portal.i18n import SOURCE_LANGUAGE, Translator
from regesta.web.portal.links import LicenceLink, licence_link, object_path
from regesta.web.portal.parameters import PAGE_SIZE, SearchParameters
from regesta.web.portal.pictures import THUMBNAIL, PictureViewer, picture_viewer
from regesta.web.portal.results import cards_of
from regesta.web.site import Site

_TRIED_FOR_A_COVER = 6  # objects
_STORIES_ABOVE_HITS = 3
_STARS = {str(stars): stars for stars in range(1, MAX_STARS + 1)}

pages = PageRouter()


class StoryObjectView(Struct, frozen=True):
    """An object as a story's page shows it."""

    id: str
    path: str
    summary: DocumentSummary
    pictures: PictureViewer
    thumbnail: str | None


class StoryView(Struct, frozen=True):
    """A story as a page shows it, in the visitor's language."""

    story: Story
    title: str
    date: str
    rating: str
    cover: str | None

    @property
    def state(self) -> str:
        if self.story.is_hidden:
            return "hidden"
        return "draft" if self.story.published is None else "published"

    @property
    def licence(self) -> LicenceLink | None:
        code = self.story.content.licence
        return story_licence(code) if code else None


def story_licence(code: str) -> LicenceLink:
    return licence_link(code if code == "CC0" else f"{code.replace('_', '-')} 4.0")


def object_views(
    site: Site, items: Sequence[Item], translator: Translator
) -> dict[str, StoryObjectView]:
    """Prepare objects for a story's page, by their ids."""
    formatter, pictures, shown = site.collection.formatter(), site.catalogue.pictures(items), {}
    for item in items:
        view = picture_viewer(pictures[item.id], None)
        thumbnail = view.picture.thumbnail(THUMBNAIL) if view.picture else None
        summary = formatter.summary(item.fields, translator)
        shown[item.id] = StoryObjectView(item.id, object_path(item.id), summary, view, thumbnail)
    return shown


def story_views(site: Site, stories: Sequence[Story], translator: Translator) -> list[StoryView]:
    """Prepare stories for a page. A story's cover is its first picture that visitors may see."""
    tried = [story.content.objects[:_TRIED_FOR_A_COVER] for story in stories]
    shown = object_views(site, site.catalogue.get([id for ids in tried for id in ids]), translator)
    covers = ((shown[id].thumbnail for id in ids if id in shown) for ids in tried)
    return [
        _story_view(story, next(filter(None, thumbnails), None), translator)
        for story, thumbnails in zip(stories, covers, strict=True)
    ]


def _story_view(story: Story, cover: str | None, translator: Translator) -> StoryView:
    day = time_of(story.published or story.updated)
    return StoryView(
        story,
        story.content.title or translator.gettext("Untitled story"),
        format_date(day, "long", translator.language),
        format_decimal(story.rating, "0.0", translator.language) if story.rating else "",
        cover,
    )


def story_error_message(error: StoryError, translator: Translator) -> str:
    """Explain to a visitor why a change was refused. The error's own message is for programs."""
    _, ngettext, limit = translator.gettext, translator.ngettext, error.limit
    return {
        "no_story": _("This story is not there, or no longer."),
        "no_chapter": _("This chapter has been removed in another window."),
        "no_object": _("This object is no longer in the online collection."),
        "not_author": _("Only its author can change a story."),
        "not_ratable": _("You can rate only other people’s published stories."),
        "outdated": _(
            "This has been changed in another window meanwhile. Nothing was overwritten."
        ),
        "incomplete": _("To be published, a story needs a title and a chapter."),
        "no_choice": _("Choose a value from the list."),
        "too_long": ngettext(
            "Shorten this text to {count} character to save it.",
            "Shorten this text to {count} characters to save it.",
            limit,
        ),
        "story_too_long": ngettext(
            "A story can have at most {count} character in all.",
            "A story can have at most {count} characters in all.",
            limit,
        ),
        "topics": ngettext(
            "A story can have at most {count} topic.",
            "A story can have at most {count} topics.",
            limit,
        ),
        "chapters": ngettext(
            "A story can have at most {count} chapter.",
            "A story can have at most {count} chapters.",
            limit,
        ),
        "objects": ngettext(
            "A chapter shows 1 to {count} object.", "A chapter shows 1 to {count} objects.", limit
        ),
        "basket": ngettext(
            "A basket holds at most {count} object.",
            "A basket holds at most {count} objects.",
            limit,
        ),
        "stories": ngettext(
            "You can have at most {count} story.", "You can have at most {count} stories.", limit
        ),
        "favourites": ngettext(
            "You can have at most {count} favourite.",
            "You can have at most {count} favourites.",
            limit,
        ),
        "stars": _("A rating goes from 1 to {limit}.").format(limit=limit),
    }[error.reason]


def story_variables(
    context: PageContext, items: Sequence[Item], search: SearchParameters | None = None
) -> dict[str, object]:
    """Return the favourites, baskets and stories that the pages of objects and results show.

    The store is not queried for a visitor who is not signed in and has typed no words.
    """
    site, user = context.site, context.visitor
    text = search.text if search and search.page == 1 else ""
    liked: set[str] = set()
    baskets, found = [], queries.StoryPage(0, [])
    if user or text:
        with site.accounts.store.reading() as transaction:
            if user:
                liked = favourites.favourites_among(transaction, user, (it.id for it in items))
                baskets = [] if search else queries.list_baskets(transaction, user)
            if any(map(str.isalnum, text)):
                query = queries.StoryQuery(_STORIES_ABOVE_HITS)
                found = queries.list_published(transaction, user, query, text)
    hits = story_views(site, found.stories, context.translator) if found.stories else []
    return {"liked": liked, "baskets": baskets, "story_hits": hits, "story_total": found.total}


def _translating_errors(handler: PageHandler) -> PageHandler:
    """Wrap a form's handler, so that a `StoryError` is explained in the visitor's language."""

    def answer(context: PageContext) -> Response:
        try:
            return handler(context)
        except StoryError as error:
            reason = story_error_message(error, context.translator)
            return context.page("stories/refused.html", error.status, reason=reason)

    return answer


@pages.get("/stories")
def _published_stories(context: PageContext) -> Response:
    search, visitor = _search_in(context), context.visitor
    is_by_rating = context.query.get("order") == "rating"
    offset = (search.page - 1) * PAGE_SIZE
    query = queries.StoryQuery(PAGE_SIZE, offset, [("rating", "-")] if is_by_rating else [])
    with context.site.accounts.store.reading() as transaction:
        found = queries.list_published(transaction, visitor, query, search.text)
    return context.page(
        "stories/published.html",
        stories=story_views(context.site, found.stories, context.translator),
        total=found.total,
        text=search.text,
        is_by_rating=is_by_rating,
        page_links=_page_links(context, search.page, found.total),
    )


@pages.get("/stories/{id}")
def _story(context: PageContext) -> Response:
    site, visitor, translator = context.site, context.visitor, context.translator
    with site.accounts.store.reading() as transaction:
        story = queries.read_story(transaction, visitor, context.path["id"])
    return context.page(
        "stories/story.html",
        it=story_views(site, [story], translator)[0],
        shown=object_views(site, site.catalogue.get(story.content.objects), translator),
        origin=site.origin(context.request),
        stars=_STARS.values(),
    )


@pages.post("/stories/{id}/rating")
@_translating_errors
def _rate(context: PageContext) -> Response:
    user, stars = context.user, _STARS.get(context.form.get("stars", ""), 0)
    with context.site.accounts.store.writing() as transaction:
        story = changes.rate(transaction, user, context.path["id"], stars)
    return context.redirect(f"/stories/{story.id}#rating")


@pages.get("/my/stories")
def _own_stories(context: PageContext) -> Response:
    user = context.user
    with context.site.accounts.store.reading() as transaction:
        found = queries.list_own(transaction, user, queries.StoryQuery(MAX_STORIES))
    stories = story_views(context.site, found.stories, context.translator)
    return context.page("stories/mine.html", stories=stories)


@pages.post("/my/stories")
@_translating_errors
def _create(context: PageContext) -> Response:
    """Create a story. If the form is on an object's page, the story begins with that object."""
    site, user = context.site, context.user
    language = context.translator.language
    texts = {"language": language if language in LANGUAGES else SOURCE_LANGUAGE}
    objects = [unquote(id) for id in context.form.getlist("object")]
    with site.accounts.store.writing() as transaction:
        story = changes.create_story(transaction, user, site.catalogue, texts, objects)
    return context.redirect(f"/my/stories/{story.id}")


@pages.post("/my/baskets")
@_translating_errors
def _change_basket(context: PageContext) -> Response:
    user, form, id = context.user, context.form, _object_in(context)
    with context.site.accounts.store.writing() as transaction:
        if "take" in form:
            remove_from_basket(transaction, user, form["take"], id)
        else:
            story = form.get("put", "")
            add_to_basket(transaction, user, context.site.catalogue, story, id)
    return context.back(object_path(id))


@pages.get("/my/favourites")
def _favourites(context: PageContext) -> Response:
    site, user, search = context.site, context.user, _search_in(context)
    with site.accounts.store.reading() as transaction:
        ids = favourites.favourites_of(transaction, user)
    on_page = ids[(search.page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    items, translator = site.catalogue.get(on_page), context.translator
    return context.page(
        "stories/favourites.html",
        200,
        cards=cards_of(
            items, site.catalogue, site.collection.formatter(), translator, search.language
        ),
        gone=[id for id in on_page if all(item.id != id for item in items)],
        total=len(ids),
        page_links=_page_links(context, search.page, len(ids)),
        **story_variables(context, items),
    )


@pages.post("/my/favourites")
@_translating_errors
def _change_favourite(context: PageContext) -> Response:
    user, id = context.user, _object_in(context)
    with context.site.accounts.store.writing() as transaction:
        if context.form.get("liked") == "false":
            favourites.remove_favourite(transaction, user, id)
        else:
            favourites.add_favourite(transaction, user, context.site.catalogue, id)
    is_script = context.request.headers.get("accept") == "application/json"
    return Response(status_code=204) if is_script else context.back("/my/favourites")


def _object_in(context: PageContext) -> str:
    """Return the form's object id. It is percent-encoded, as a browser would alter a line break."""
    if "object" not in context.form:
        raise InvalidInput(Translatable("The form names no object."))
    return unquote(context.form["object"])


def _search_in(context: PageContext) -> SearchParameters:
    given = context.query
    parameters = [(name, given.get(name, "")) for name in ("q", "page")]
    return SearchParameters.parse(parameters, context.chosen_language)


def _page_links(context: PageContext, page: int, total: int) -> dict[str, str]:
    """Return the links to the previous and the next page, where those exist."""
    last = ceil(total / PAGE_SIZE)
    numbers = {"prev": min(page - 1, last), "next": page + 1}
    given = dict(context.query)
    return {it: f"?{urlencode(given | {'page': n})}" for it, n in numbers.items() if 1 <= n <= last}
