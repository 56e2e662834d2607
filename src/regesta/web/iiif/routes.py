"""The routes under /iiif. Any origin may read them, as viewers run on other sites."""

import logging
import re
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryFile

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from xxhash import xxh3_128_hexdigest

from regesta.errors import RegestaError
from regesta.images import vips
from regesta.search.pictures import IMAGE_API
from regesta.web.iiif import manifest
from regesta.web.iiif.image_api import (
    MEDIA_TYPES,
    IiifError,
    context_of,
    image_info,
    profile_of,
    read_view,
)
from regesta.web.site import CurrentSite, Site

_IMAGE = re.compile(r"([23])/([0-9a-f]{32})(?:/(.*))?", re.S)
_MANIFEST = re.compile(r"objects/(.+)/manifest\.json", re.S)
_CORS = {"Access-Control-Allow-Origin": "*"}
_CACHE_CONTROL = "private, max-age=600"  # a shared cache would go on serving what has been hidden
_BLOCK = 2**18

router = APIRouter()


@router.api_route("/iiif/{path:path}", methods=["GET", "HEAD"])
def answer(path: str, request: Request, site: CurrentSite) -> Response:
    try:
        if found := _IMAGE.fullmatch(path):
            reply = _image(site, request, int(found[1]), found[2], found[3])
        elif found := _MANIFEST.fullmatch(path):
            reply = _manifest(site, request, found[1])
        else:
            raise IiifError("There is no such image.", 404)
    except IiifError as error:
        reply = Response(f"{error}\n", error.status, media_type="text/plain")
    except (RegestaError, vips.Error) as error:
        logging.getLogger(__name__).warning("an image cannot be served: %s", error)
        reply = Response("The image is not available just now.\n", 503, media_type="text/plain")
    reply.headers.update(_CORS)
    return reply


@router.options("/iiif/{path:path}")
async def allow() -> Response:
    """Answer the CORS preflight that a browser sends if the Accept header names a profile."""
    allowed = {"Access-Control-Allow-Methods": "GET, HEAD", "Access-Control-Allow-Headers": "*"}
    return Response(status_code=204, headers=_CORS | allowed)


def _image(site: Site, request: Request, version: int, key: str, rest: str | None) -> Response:
    picture = site.catalogue.served_picture(key)
    if not (picture and picture.facts and picture.size and picture.largest_side):
        raise IiifError("There is no such image.", 404)
    if not rest or rest == "info.json":
        id = site.origin(request) + IMAGE_API.format(version=version, key=key)
        if not rest:
            return Response(status_code=303, headers={"Location": f"{id}/info.json"})
        info = image_info(version, id, picture.size, picture.largest_side)
        return _json(request, info, context_of(version), is_linked_data=version == 3)
    view = read_view(version, rest, picture.size, picture.largest_side)
    tag = xxh3_128_hexdigest(msgspec.json.encode((picture.facts.digest, view)))
    content = partial(site.tiles.get, site.copies, picture.facts, view)
    reply = _unless_cached(request, f'"{tag}"', content, MEDIA_TYPES[view.format])
    reply.headers["Link"] = f'<{profile_of(version)}>;rel="profile"'
    return reply


def _unless_cached(request: Request, tag: str, content: Callable[[], bytes], kind: str) -> Response:
    headers = {"ETag": tag, "Cache-Control": _CACHE_CONTROL}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    data = content()
    if len(data) <= _BLOCK * 4 or request.method == "HEAD":
        return Response(data, headers=headers, media_type=kind)
    # A large image waits on disk, so that a slow client holds only one block of it in memory.
    file = TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    headers["Content-Length"] = str(len(data))
    blocks = iter(partial(file.read, _BLOCK), b"")
    return StreamingResponse(blocks, 200, headers, kind, BackgroundTask(file.close))


def _manifest(site: Site, request: Request, id: str) -> Response:
    catalogue = site.catalogue
    for item in catalogue.get([id]):
        if shown := [each for each in catalogue.pictures([item])[item.id] if each.is_shown]:
            content = manifest.manifest_of(item, shown, catalogue.schema, site.origin(request))
            return _json(request, content, manifest.CONTEXT, is_linked_data=True)
    raise IiifError("There is no such object, or it has no image.", 404)


def _json(request: Request, content: object, context: str, is_linked_data: bool) -> Response:
    """Reply with JSON or JSON-LD. `is_linked_data` decides unless the Accept header does."""
    accept = request.headers.get("accept", "")
    is_linked_data = "ld+json" in accept or (is_linked_data and "application/json" not in accept)
    kind = f'application/ld+json;profile="{context}"' if is_linked_data else "application/json"
    headers = {"Vary": "Accept", "Cache-Control": "private, no-cache"}
    return Response(msgspec.json.encode(content), headers=headers, media_type=kind)
