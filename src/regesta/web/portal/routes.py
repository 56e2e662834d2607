"""The pages for searches, objects and notices, and the files that they load."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.staticfiles import StaticFiles

from regesta.accounts.errors import NotFound
from regesta.model.geography import Box, MapView
from regesta.search.pictures import manifest_path
from regesta.web.portal import maps
from regesta.web.portal.context import PageContext, PageRouter
from regesta.web.portal.enrichments import COMMONS, EnrichmentView, entity_cards
from regesta.web.portal.layout import notice_heading
from regesta.web.portal.links import object_path
from regesta.web.portal.parameters import SearchParameters
from regesta.web.portal.pictures import picture_viewer
from regesta.web.portal.results import cards_of, results_page, similar_objects
from regesta.web.portal.settings import NOTICES, in_language
from regesta.web.portal.stories import story_variables

_SUGGESTIONS = 8
_MAP_CELLS = 40_000
_ROBOTS = """\
User-agent: *
Disallow: /?f.
Disallow: /?*&f.
Disallow: /?*from=
Disallow: /?*colour=
Disallow: /?*similar=
Disallow: /portal/heatmap
"""
_FILES = {
    "leaflet": StaticFiles(packages=[("xstatic.pkg.leaflet", "data")]),
    "static": StaticFiles(packages=[(__package__ or "", "static")]),
}

pages = PageRouter()


def not_found(request: Request, error: Exception) -> Response:
    """Answer an unknown path with a page for a browser, and with JSON for a program."""
    if "text/html" in request.headers.get("accept", ""):
        return PageContext(request).error_page(404, "404")
    return JSONResponse({"detail": getattr(error, "detail", "Not Found")}, 404)


def _search_in(context: PageContext) -> SearchParameters:
    return SearchParameters.parse(context.query.multi_items(), context.chosen_language)


@pages.get("/")
def _results(context: PageContext) -> Response:
    search, translator = _search_in(context), context.translator
    page = results_page(search, context.site.catalogue, context.site.collection, translator)
    if search.page > page.last_page:
        return RedirectResponse(search.with_changes(page=page.last_page).url())
    introduction = in_language(context.site.layout.settings.introduction, translator.language)
    stories = story_variables(context, [card.item for card in page.cards], search)
    return context.page("results.html", 200, page=page, introduction=introduction, **stories)


@pages.get("/object/{id:any_text}")
def _object(context: PageContext) -> Response:
    site = context.site
    if not (items := site.catalogue.get([context.path["id"]])):
        raise NotFound
    item, start = items[0], SearchParameters(language=context.chosen_language)
    catalogue, translator = site.catalogue, context.translator
    formatter = site.collection.formatter()
    details = formatter.details(item.fields, translator, start)
    pictures = picture_viewer(catalogue.pictures(items)[item.id], context.query.get("picture"))
    locator = details.point and maps.location_map(details.point)
    cards = entity_cards(catalogue, item.fields, translator.language)
    similar = similar_objects(catalogue, item.id)
    return site.layout.page(
        context.request,
        "object.html",
        200,
        [*catalogue.image_hosts, *(COMMONS if site.layout.settings.entity_pictures else ())],
        item=item,
        enrichments=EnrichmentView(
            item.fields, pictures.picture, cards, formatter.field_labels, translator, start
        ),
        similar=cards_of(similar, catalogue, formatter, translator, start.language),
        all_similar=start.with_changes(similar=item.id).url(),
        picture_model=similar and catalogue.picture_model,
        details=details,
        pictures=pictures,
        locator=locator,
        nearby=locator and start.with_changes(box=locator.nearby, view="map").url(),
        path=object_path(item.id),
        origin=site.origin(context.request),
        manifest=manifest_path(item.id),
        **story_variables(context, [item, *similar]),
    )


@pages.get(*(f"/{name}" for name in NOTICES))
def _notice(context: PageContext) -> Response:
    name = context.request.scope["path"].removeprefix("/")
    if (html := context.site.layout.notices.get((name, context.translator.language))) is None:
        raise NotFound
    return context.page("notice.html", heading=notice_heading(name, context.translator), html=html)


@pages.get("/portal/suggestions")
def _suggestions(context: PageContext) -> Response:
    return JSONResponse(context.site.catalogue.suggest(context.query.get("q", ""), _SUGGESTIONS))


@pages.get("/portal/heatmap")
def _heatmap(context: PageContext) -> Response:
    view = MapView(Box.parse(context.query.get("bounds", "-180,-90,180,90")), _MAP_CELLS)
    heatmap = context.site.catalogue.heatmap(_search_in(context).query(), view)
    return JSONResponse(maps.as_json(heatmap))


@pages.get("/portal/theme.css")
def _theme(context: PageContext) -> Response:
    headers = {"Cache-Control": "max-age=300"}
    return Response(context.site.layout.stylesheet, media_type="text/css", headers=headers)


@pages.get("/portal/logo")
def _logo(context: PageContext) -> Response:
    logo = context.site.layout.logo
    if not (logo and logo.is_file()):
        raise NotFound
    policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox"  # an SVG may have styles
    headers = {"Cache-Control": "max-age=300", "Content-Security-Policy": policy}
    return FileResponse(logo, headers=headers)


@pages.get("/robots.txt")
def _robots(context: PageContext) -> Response:
    """Keep crawlers off the endless combinations of facets. Paging leads them to every object."""
    return PlainTextResponse(_ROBOTS)


@pages.router.api_route("/portal/{package}/{name:path}", methods=["GET", "HEAD"])
async def _file(request: Request, package: str, name: str) -> Response:
    if package not in _FILES:
        raise HTTPException(404)
    response = await _FILES[package].get_response(name, request.scope)
    response.headers["Cache-Control"] = "max-age=3600"
    return response
