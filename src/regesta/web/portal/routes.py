"""The addresses of searches, objects and notices."""

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from regesta.accounts.refusals import NotFound
from regesta.model.geography import Box, MapView
from regesta.search.gallery import manifest_path
from regesta.web.portal import maps
from regesta.web.portal.address import Search, object_path
from regesta.web.portal.findings import COMMONS, Findings, entity_cards
from regesta.web.portal.results import cards_of, look_alikes, results_page
from regesta.web.portal.settings import NOTICES, in_language
from regesta.web.portal.stories.traces import story_traces
from regesta.web.portal.viewing import viewing
from regesta.web.portal.visits import Pages, Visit

_SUGGESTIONS = 8
_MAP_CELLS = 40_000

pages = Pages()


def not_found(request: Request, error: Exception) -> Response:
    """A page for people, and the bare cause for programs."""
    if "text/html" in request.headers.get("accept", ""):
        return Visit(request).page("error.html", 404, problem="404", cause="")
    return JSONResponse({"detail": getattr(error, "detail", "Not Found")}, 404)


def _search_in(visit: Visit) -> Search:
    return Search.parse(visit.query.multi_items(), visit.chosen_language)


@pages.get("/")
def _results(visit: Visit) -> Response:
    search, words = _search_in(visit), visit.words
    page = results_page(search, visit.site.catalogue, visit.site.outline, words)
    if search.page > page.last_page:
        return RedirectResponse(search.but(page=page.last_page).url())
    introduction = in_language(visit.site.frame.settings.introduction, words.language)
    traces = story_traces(visit, [card.item for card in page.cards], search)
    return visit.page("results.html", 200, page=page, introduction=introduction, **traces)


@pages.get("/object/{id:any_text}")
def _object(visit: Visit) -> Response:
    site = visit.site
    if not (items := site.catalogue.get([visit.path["id"]])):
        raise NotFound
    item, start = items[0], Search(language=visit.chosen_language)
    catalogue, reader, words = site.catalogue, site.outline.reader(), visit.words
    details = reader.details(item.fields, words, start)
    pictures = viewing(catalogue.pictures(items)[item.id], visit.query.get("picture"))
    locator = details.point and maps.locator(details.point)
    cards = entity_cards(catalogue, item.fields, words.language)
    similar = look_alikes(catalogue, item.id)
    return site.frame.page(
        visit.request,
        "object.html",
        200,
        [*catalogue.image_hosts, *(COMMONS if site.frame.settings.entity_pictures else ())],
        item=item,
        findings=Findings(item.fields, pictures.picture, cards, reader.glossary, words, start),
        similar=cards_of(similar, catalogue, reader, words, start.language),
        all_similar=start.but(similar=item.id).url(),
        picture_model=similar and catalogue.picture_model,
        details=details,
        pictures=pictures,
        locator=locator,
        nearby=locator and start.but(box=locator.nearby, view="map").url(),
        path=object_path(item.id),
        origin=site.origin(visit.request),
        manifest=manifest_path(item.id),
        **story_traces(visit, [item, *similar]),
    )


@pages.get(*(f"/{name}" for name in NOTICES))
def _notice(visit: Visit) -> Response:
    name = visit.request.scope["path"].removeprefix("/")
    if (html := visit.site.frame.notices.get((name, visit.words.language))) is None:
        raise NotFound
    return visit.page("notice.html", name=name, html=html)


@pages.get("/portal/suggestions")
def _suggestions(visit: Visit) -> Response:
    return JSONResponse(visit.site.catalogue.suggest(visit.query.get("q", ""), _SUGGESTIONS))


@pages.get("/portal/heatmap")
def _heatmap(visit: Visit) -> Response:
    view = MapView(Box.parse(visit.query.get("bounds", "-180,-90,180,90")), _MAP_CELLS)
    heatmap = visit.site.catalogue.heatmap(_search_in(visit).query(), view)
    return JSONResponse(maps.as_json(heatmap))
