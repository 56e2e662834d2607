"""The addresses of what is alike for all visitors: styles, scripts, the logo and robots.txt."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles

from regesta.accounts.refusals import NotFound
from regesta.web.portal.visits import Pages, Visit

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

pages = Pages()


@pages.get("/portal/theme.css")
def _theme(visit: Visit) -> Response:
    headers = {"Cache-Control": "max-age=300"}
    return Response(visit.site.frame.stylesheet, media_type="text/css", headers=headers)


@pages.get("/portal/logo")
def _logo(visit: Visit) -> Response:
    logo = visit.site.frame.logo
    if not (logo and logo.is_file()):
        raise NotFound
    policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox"  # an SVG may have styles
    headers = {"Cache-Control": "max-age=300", "Content-Security-Policy": policy}
    return FileResponse(logo, headers=headers)


@pages.get("/robots.txt")
def _robots(_: Visit) -> Response:
    """Facets combine without end. Paging alone leads to every object."""
    return PlainTextResponse(_ROBOTS)


@pages.router.api_route("/portal/{package}/{name:path}", methods=["GET", "HEAD"])
async def _file(request: Request, package: str, name: str) -> Response:
    if package not in _FILES:
        raise HTTPException(404)
    response = await _FILES[package].get_response(name, request.scope)
    response.headers["Cache-Control"] = "max-age=3600"
    return response
