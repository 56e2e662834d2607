"""The context of a request for a page, and the router that turns errors into error pages."""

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
from regesta.errors import ConfigError, RegestaError, Translatable
from regesta.web import auth
from regesta.web.auth import VisitorMixin
from regesta.web.portal.i18n import SOURCE_LANGUAGE, Translator
from regesta.web.security import read_body
from regesta.web.site import Site

_MAX_BODY_MIB = 2
_MAX_FORM_FIELDS = 2_000
_LOCAL = re.compile(r"/(?![/\\])[!-\[\]-~]{0,2000}")  # browsers read "//" and "/\" as another host


class _AnyText(PathConvertor):
    """Matches any id in a path, even one with a slash or a line break."""

    regex = "(?s:.*)"


register_url_convertor("any_text", _AnyText())


def local_path(path: str | None, default: str = "/") -> str:
    """Return `path` if it leads to this site, so that no redirect can be aimed at another."""
    return path if path and _LOCAL.fullmatch(path) else default


class PageContext(VisitorMixin):
    """What a page's handler gets: the request, its visitor and language, and ways to reply."""

    def __init__(self, request: Request, body: bytes = b"") -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.path = request.path_params
        self.query = request.query_params
        self._body = body

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        try:
            fields = parse_qsl(self._body.decode(), True, max_num_fields=_MAX_FORM_FIELDS)
        except ValueError:
            raise InvalidInput(Translatable("The form cannot be read.")) from None
        return ImmutableMultiDict(fields)

    @property
    def chosen_language(self) -> str | None:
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

    def error_page(self, status: int, problem: str, error: Exception | None = None) -> Response:
        """Reply with the page for one of the problems in error.html, and the error as its cause."""
        message = error.args[0] if error and error.args else ""
        cause = self.translator.translate(message)
        language = SOURCE_LANGUAGE if cause == message else self.translator.language
        return self.page(
            "error.html", status, problem=problem, cause=cause, cause_language=language
        )

    def redirect(self, path: str) -> Response:
        """Redirect to a page of this site, keeping the chosen language."""
        target = urlsplit(local_path(path))
        language = self.chosen_language
        if language and "lang" not in dict(parse_qsl(target.query)):
            target = target._replace(query=f"{target.query}&lang={language}".lstrip("&"))
        return RedirectResponse(target.geturl(), 303)

    def to_provider(self, heading: str, address: str) -> Response:
        """Reply to a form with a page that sends the browser on to the sign-in provider.

        The content security policy lets no form lead to another site, not even by a redirect.
        """
        response = self.page("to_provider.html", heading=heading, address=address)
        response.headers["Refresh"] = f"0; url={address}"
        return response

    def back(self, default: str) -> Response:
        """Redirect to the page on which a form was filled in."""
        return self.redirect(local_path(self.form.get("next") or self.referrer, default))


PageHandler = Callable[[PageContext], Response]


class PageRouter:
    """Routes requests to handlers, which are plain functions and run in the thread pool.

    An error that a handler raises becomes an error page, or JSON if a script is asking.
    """

    def __init__(self) -> None:
        self.router = APIRouter()

    def get(self, *paths: str) -> Callable[[PageHandler], PageHandler]:
        return self._at(paths, ["GET", "HEAD"])

    def post(self, path: str) -> Callable[[PageHandler], PageHandler]:
        return self._at([path], ["POST"])

    def _at(self, paths: Sequence[str], methods: list[str]) -> Callable[[PageHandler], PageHandler]:
        def register(handler: PageHandler) -> PageHandler:
            async def answer(request: Request) -> Response:
                if (body := await read_body(request, _MAX_BODY_MIB * 2**20)) is None:
                    cause = Translatable(
                        "The request is larger than {size} MiB.", size=_MAX_BODY_MIB
                    )
                    return _error_response(PageContext(request), 413, InvalidInput(cause))
                return await run_in_threadpool(_answer, handler, PageContext(request, body))

            for path in paths:
                self.router.add_route(path, answer, methods=methods)
            return handler

        return register


def _answer(handler: PageHandler, context: PageContext) -> Response:
    try:
        response = handler(context)
    except VisitorError as error:
        if isinstance(error, NotSignedIn) and not _is_script(context.request):
            response = _to_sign_in(context)
        else:
            response = _error_response(context, error.status, error)
    except ConfigError as error:
        response = _error_response(context, 400, error, "bad_search")
    except RegestaError as error:
        logging.getLogger(__name__).warning("cannot answer a visitor: %s", error)
        response = _error_response(context, 503)
    return auth.with_session(context.request, response)


def _to_sign_in(context: PageContext) -> Response:
    """Send a visitor to sign in, and then to the page that they asked for or sent a form from."""
    scope = context.request.scope
    here = b"?".join(filter(None, (scope["raw_path"], scope["query_string"]))).decode("latin-1")
    destination = context.referrer if scope["method"] == "POST" else here
    path = f"/signin?{urlencode({'next': local_path(destination)})}"
    if scope["method"] == "POST" and context.site.accounts.provider:
        return context.to_provider(context.translator.gettext("Sign in"), path)
    return context.redirect(path)


def _error_response(
    context: PageContext, status: int, error: Exception | None = None, problem: str = "refused"
) -> Response:
    if _is_script(context.request):
        detail = str(error or "") or "The server cannot answer just now."
        return JSONResponse({"detail": detail}, status)
    problem = str(status) if status in (403, 404, 429, 503) else problem
    return context.error_page(status, problem, error)


def _is_script(request: Request) -> bool:
    return any(
        "application/json" in request.headers.get(it, "") for it in ("content-type", "accept")
    )
