"""What a page knows of its visitor, and how it is routed."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from regesta.accounts.errors import InvalidInput, NotSignedIn, VisitorError
from regesta.errors import ConfigError, RegestaError
from regesta.web import auth
from regesta.web.auth import VisitorMixin
from regesta.web.portal.i18n import Translator
from regesta.web.portal.settings import Language
from regesta.web.security import read_body
from regesta.web.site import Site

MOST_BYTES = 2**21
_MOST_FIELDS = 2_000
_LOCAL = re.compile(r"/(?![/\\])[!-\[\]-~]{0,2000}")  # browsers read "//" and "/\" as another host


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # an id may even hold a line break


register_url_convertor("any_text", _AnyText())


def local_path(wish: str | None, default: str = "/") -> str:
    return wish if wish and _LOCAL.fullmatch(wish) else default


class PageContext(VisitorMixin):
    def __init__(self, request: Request, body: bytes = b"") -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.path = request.path_params
        self.query = request.query_params
        self._body = body

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        try:
            fields = parse_qsl(self._body.decode(), True, max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise InvalidInput("The form cannot be read.") from None
        return ImmutableMultiDict(fields)

    @property
    def chosen_language(self) -> Language | None:
        return self.site.layout.chosen_language(self.request)

    @cached_property
    def translator(self) -> Translator:
        return self.site.layout.translator(self.request)

    @property
    def referrer(self) -> str | None:
        """The page of this site from which the visitor came."""
        page = self.request.headers.get("referer", "")
        for origin in (self.site.origin(self.request), str(self.request.base_url).rstrip("/")):
            if page.startswith(f"{origin}/"):
                return page.removeprefix(origin)
        return None

    def page(self, template: str, status: int = 200, **content: object) -> Response:
        hosts = self.site.catalogue.image_hosts
        return self.site.layout.page(self.request, template, status, hosts, **content)

    def redirect(self, path: str) -> Response:
        target = urlsplit(local_path(path))
        language = self.chosen_language
        if language and "lang" not in dict(parse_qsl(target.query)):
            target = target._replace(query=f"{target.query}&lang={language}".lstrip("&"))
        return RedirectResponse(target.geturl(), 303)

    def to_provider(self, step: str, address: str) -> Response:
        """The pages' policy lets no form lead to another site, not even by a redirect."""
        response = self.page("onward.html", step=step, address=address)
        response.headers["Refresh"] = f"0; url={address}"
        return response

    def back(self, default: str) -> Response:
        return self.redirect(local_path(self.form.get("next") or self.referrer, default))


PageHandler = Callable[[PageContext], Response]


class PageRouter:
    """Handlers are plain functions. Whatever they refuse becomes a page, or JSON for a script."""

    def __init__(self) -> None:
        self.router = APIRouter()

    def get(self, *paths: str) -> Callable[[PageHandler], PageHandler]:
        return self._at(paths, ["GET", "HEAD"])

    def post(self, path: str) -> Callable[[PageHandler], PageHandler]:
        return self._at([path], ["POST"])

    def _at(self, paths: Sequence[str], methods: list[str]) -> Callable[[PageHandler], PageHandler]:
        def register(handler: PageHandler) -> PageHandler:
            async def answer(request: Request) -> Response:
                if (body := await read_body(request, MOST_BYTES)) is None:
                    cause = f"The request is larger than {MOST_BYTES // 2**20} MiB."
                    return _refusal(PageContext(request), 413, cause)
                return await run_in_threadpool(_answer, handler, PageContext(request, body))

            for path in paths:
                self.router.add_route(path, answer, methods=methods)
            return handler

        return register


def _answer(handler: PageHandler, context: PageContext) -> Response:
    try:
        response = handler(context)
    except VisitorError as error:
        is_stranger = isinstance(error, NotSignedIn) and not _is_script(context.request)
        response = (
            _to_sign_in(context) if is_stranger else _refusal(context, error.status, str(error))
        )
    except ConfigError as error:
        response = _refusal(context, 400, str(error), "400")
    except RegestaError as error:
        logging.getLogger(__name__).warning("cannot answer a visitor: %s", error)
        response = _refusal(context, 503)
    return auth.with_session(context.request, response)


def _to_sign_in(context: PageContext) -> Response:
    """Afterwards they are where they wanted to go, or where they filled in the form."""
    scope = context.request.scope
    here = b"?".join(filter(None, (scope["raw_path"], scope["query_string"]))).decode("latin-1")
    wish = context.referrer if scope["method"] == "POST" else here
    path = f"/signin?{urlencode({'next': local_path(wish)})}"
    if scope["method"] == "POST" and context.site.accounts.provider:
        return context.to_provider("sign_in", path)
    return context.redirect(path)


def _refusal(
    context: PageContext, status: int, cause: str = "", problem: str = "refused"
) -> Response:
    if _is_script(context.request):
        return JSONResponse({"detail": cause or "The server cannot answer just now."}, status)
    problem = str(status) if status in (403, 404, 429, 503) else problem
    return context.page("error.html", status, problem=problem, cause=cause)


def _is_script(request: Request) -> bool:
    return any(
        "application/json" in request.headers.get(it, "") for it in ("content-type", "accept")
    )
