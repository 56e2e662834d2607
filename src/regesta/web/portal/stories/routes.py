"""The addresses of stories and favourites."""

from math import ceil
from urllib.parse import unquote, urlencode

from starlette.responses import Response

from regesta.accounts.refusals import Invalid
from regesta.stories import gathering, listing, rating, reading, writing
from regesta.stories.refusals import MOST_STARS, MOST_STORIES, Refused
from regesta.web.portal.address import PAGE_SIZE, Search, object_path
from regesta.web.portal.results import cards_of
from regesta.web.portal.stories.editor import explained
from regesta.web.portal.stories.showing import exhibits, told
from regesta.web.portal.stories.traces import story_traces
from regesta.web.portal.visits import Handler, Pages, Visit

_STARS = {str(stars): stars for stars in range(1, MOST_STARS + 1)}

pages = Pages()


def _explaining(handler: Handler) -> Handler:
    """Says in the visitor's language why a form was refused."""

    def answer(visit: Visit) -> Response:
        try:
            return handler(visit)
        except Refused as refusal:
            reason = explained(refusal, visit.words)
            return visit.page("stories/refused.html", refusal.status, reason=reason)

    return answer


@pages.get("/stories")
def _published(visit: Visit) -> Response:
    search, visitor = _search_in(visit), visit.visitor
    is_by_rating = visit.query.get("order") == "rating"
    offset = (search.page - 1) * PAGE_SIZE
    wish = listing.Wish(PAGE_SIZE, offset, [("rating", "-")] if is_by_rating else [])
    with visit.site.community.store.reading() as transaction:
        found = listing.published(transaction, visitor, wish, search.text)
    return visit.page(
        "stories/published.html",
        stories=told(visit.site, found.stories, visit.words),
        total=found.total,
        text=search.text,
        is_by_rating=is_by_rating,
        neighbours=_neighbours(visit, search.page, found.total),
    )


@pages.get("/stories/{id}")
def _story(visit: Visit) -> Response:
    site, visitor, words = visit.site, visit.visitor, visit.words
    with site.community.store.reading() as transaction:
        story = reading.readable(transaction, visitor, visit.path["id"])
    return visit.page(
        "stories/story.html",
        it=told(site, [story], words)[0],
        shown=exhibits(site, site.catalogue.get(story.content.objects), words),
        origin=site.origin(visit.request),
        stars=_STARS.values(),
    )


@pages.post("/stories/{id}/rating")
@_explaining
def _rate(visit: Visit) -> Response:
    user, stars = visit.user, _STARS.get(visit.form.get("stars", ""), 0)
    with visit.site.community.store.writing() as transaction:
        story = rating.rate(transaction, user, visit.path["id"], stars)
    return visit.redirect(f"/stories/{story.id}#rating")


@pages.get("/my/stories")
def _mine(visit: Visit) -> Response:
    user = visit.user
    with visit.site.community.store.reading() as transaction:
        found = listing.mine(transaction, user, listing.Wish(MOST_STORIES))
    stories = told(visit.site, found.stories, visit.words)
    return visit.page("stories/mine.html", stories=stories)


@pages.post("/my/stories")
@_explaining
def _begin(visit: Visit) -> Response:
    """With an object, from that object's page."""
    site, user = visit.site, visit.user
    texts = {"language": visit.words.language}
    objects = [unquote(id) for id in visit.form.getlist("object")]
    with site.community.store.writing() as transaction:
        story = writing.create(transaction, user, site.catalogue, texts, objects)
    return visit.redirect(f"/my/stories/{story.id}")


@pages.post("/my/baskets")
@_explaining
def _gather(visit: Visit) -> Response:
    user, form, id = visit.user, visit.form, _object_in(visit)
    with visit.site.community.store.writing() as transaction:
        if "take" in form:
            gathering.take_from_basket(transaction, user, form["take"], id)
        else:
            story = form.get("put", "")
            gathering.put_in_basket(transaction, user, visit.site.catalogue, story, id)
    return visit.back(object_path(id))


@pages.get("/my/favourites")
def _favourites(visit: Visit) -> Response:
    site, user, search = visit.site, visit.user, _search_in(visit)
    with site.community.store.reading() as transaction:
        ids = gathering.favourites_of(transaction, user)
    on_page = ids[(search.page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    items, words = site.catalogue.get(on_page), visit.words
    return visit.page(
        "stories/favourites.html",
        200,
        cards=cards_of(items, site.catalogue, site.outline.reader(), words, search.language),
        gone=[id for id in on_page if all(item.id != id for item in items)],
        total=len(ids),
        neighbours=_neighbours(visit, search.page, len(ids)),
        **story_traces(visit, items),
    )


@pages.post("/my/favourites")
@_explaining
def _like(visit: Visit) -> Response:
    user, id = visit.user, _object_in(visit)
    with visit.site.community.store.writing() as transaction:
        if visit.form.get("liked") == "false":
            gathering.remove_favourite(transaction, user, id)
        else:
            gathering.add_favourite(transaction, user, visit.site.catalogue, id)
    is_script = visit.request.headers.get("accept") == "application/json"
    return Response(status_code=204) if is_script else visit.back("/my/favourites")


def _object_in(visit: Visit) -> str:
    """Forms carry ids percent-encoded, as a browser would alter a line break in one."""
    if "object" not in visit.form:
        raise Invalid("The form names no object.")
    return unquote(visit.form["object"])


def _search_in(visit: Visit) -> Search:
    given = visit.query
    wishes = [(name, given.get(name, "")) for name in ("q", "page")]
    return Search.parse(wishes, visit.chosen_language)


def _neighbours(visit: Visit, page: int, total: int) -> dict[str, str]:
    """The links to the pages before and after this one."""
    last = ceil(total / PAGE_SIZE)
    numbers = {"prev": min(page - 1, last), "next": page + 1}
    given = dict(visit.query)
    return {it: f"?{urlencode(given | {'page': n})}" for it, n in numbers.items() if 1 <= n <= last}
