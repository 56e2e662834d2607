"""The pages for signing in, registering and signing out."""

from secrets import token_urlsafe
from urllib.parse import quote, unquote

from starlette.responses import RedirectResponse, Response

from regesta.accounts.accounts import SHORTEST_PASSWORD
from regesta.accounts.refusals import Conflict, Invalid, NotFound, NotSignedIn, Throttled
from regesta.web import identity
from regesta.web.portal.visits import Pages, Visit, local_path

_PENDING = "signin"  # a cookie that ties the provider's answer to the browser that asked
_PENDING_SECONDS = 1_800

pages = Pages()


@pages.get("/signin")
def _sign_in_form(visit: Visit) -> Response:
    if visit.visitor:
        return visit.redirect(_destination(visit))
    if not (provider := visit.site.community.provider):
        return _form(visit, "signin.html")
    secret = token_urlsafe(32)
    response = RedirectResponse(provider.sign_in_address(secret, _callback(visit)), 303)
    pending = f"{secret}.{quote(_destination(visit), safe='')}"
    identity.set_cookie(visit.request, response, _PENDING, pending, _PENDING_SECONDS)
    return response


@pages.post("/signin")
def _sign_in(visit: Visit) -> Response:
    if visit.site.community.provider:
        raise NotFound("Passwords are typed at the sign-in provider.")
    try:
        entry = visit.site.community.sign_in(*_credentials(visit), visit.address)
    except NotSignedIn as error:
        return _form(visit, "signin.html", error.status, "wrong_password")
    except Throttled as error:
        return _form(visit, "signin.html", error.status, "too_many_attempts")
    identity.begin_session(visit.request, entry)
    return visit.redirect(_destination(visit))


@pages.get("/signin/callback")
def _come_back(visit: Visit) -> Response:
    if not (provider := visit.site.community.provider):
        raise NotFound("This site has no sign-in provider.")
    given = visit.query
    secret, _, destination = visit.request.cookies.get(_PENDING, "").partition(".")
    state, code = given.get("state", ""), given.get("code", "")
    try:
        grant = provider.by_code(secret, _callback(visit), state, code)
    except NotSignedIn as error:
        if visit.visitor:  # in another tab, or before they went back a page
            return visit.redirect(unquote(destination))
        return visit.page("error.html", error.status, problem="not_signed_in", cause=str(error))
    identity.begin_session(visit.request, visit.site.community.admit(grant))
    response = visit.redirect(unquote(destination))
    identity.set_cookie(visit.request, response, _PENDING, "", 0)
    return response


@pages.get("/register")
def _registration_form(visit: Visit) -> Response:
    if not visit.site.community.settings.registration:
        raise NotFound("Accounts are made by this site's operator.")
    return _form(visit, "register.html")


@pages.post("/register")
def _register(visit: Visit) -> Response:
    try:
        entry = visit.site.community.register(*_credentials(visit), visit.address)
    except Conflict as error:
        return _form(visit, "register.html", error.status, "name_taken")
    except Invalid as error:
        return _form(visit, "register.html", error.status, "account_rules")
    identity.begin_session(visit.request, entry)
    return visit.redirect(_destination(visit))


@pages.post("/signout")
def sign_out(visit: Visit) -> Response:
    community, sid = visit.site.community, identity.sid_of(visit.request)
    if not sid:
        return visit.redirect("/")
    tokens = community.sign_out(sid)
    identity.forget_session(visit.request)
    home = f"{visit.site.origin(visit.request)}/"
    onward = tokens and community.provider and community.provider.sign_out_address(tokens, home)
    return visit.to_provider("signed_out", onward) if onward else visit.redirect("/")


def _form(visit: Visit, template: str, status: int = 200, problem: str = "") -> Response:
    return visit.page(
        template,
        status,
        problem=problem,
        name=visit.form.get("username", ""),
        destination=_destination(visit),
        registration=visit.site.community.settings.registration,
        shortest=SHORTEST_PASSWORD,
    )


def _credentials(visit: Visit) -> tuple[str, str]:
    return visit.form.get("username", ""), visit.form.get("password", "")


def _destination(visit: Visit) -> str:
    wish = visit.form.get("next") or visit.query.get("next") or visit.referrer
    path = local_path(wish)
    return "/" if path.startswith(("/signin", "/signout", "/register")) else path


def _callback(visit: Visit) -> str:
    return f"{visit.site.origin(visit.request)}/signin/callback"
