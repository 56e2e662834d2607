"""The pages for signing in, registering and signing out."""

from secrets import token_urlsafe
from urllib.parse import quote, unquote

import msgspec
from starlette.responses import RedirectResponse, Response

from regesta.accounts.errors import Conflict, InvalidInput, NotFound, NotSignedIn, RateLimited
from regesta.accounts.users import MIN_PASSWORD_LENGTH
from regesta.stories import personal_data
from regesta.web import auth
from regesta.web.portal.context import PageContext, PageRouter, local_path

_PENDING = "signin"  # a cookie that ties the provider's answer to the browser that asked
_PENDING_SECONDS = 1_800

pages = PageRouter()


@pages.get("/signin")
def _sign_in_form(context: PageContext) -> Response:
    if context.visitor:
        return context.redirect(_destination(context))
    if not (provider := context.site.accounts.provider):
        return _sign_in_page(context, "signin.html")
    secret = token_urlsafe(32)
    response = RedirectResponse(provider.sign_in_url(secret, _callback(context)), 303)
    pending = f"{secret}.{quote(_destination(context), safe='')}"
    auth.set_cookie(context.request, response, _PENDING, pending, _PENDING_SECONDS)
    return response


@pages.post("/signin")
def _sign_in(context: PageContext) -> Response:
    if context.site.accounts.provider:
        raise NotFound("Passwords are typed at the sign-in provider.")
    try:
        entry = context.site.accounts.sign_in(*_credentials(context), context.address)
    except NotSignedIn as error:
        return _sign_in_page(context, "signin.html", error.status, "wrong_password")
    except RateLimited as error:
        return _sign_in_page(context, "signin.html", error.status, "too_many_attempts")
    auth.begin_session(context.request, entry)
    return context.redirect(_destination(context))


@pages.get("/signin/callback")
def _come_back(context: PageContext) -> Response:
    if not (provider := context.site.accounts.provider):
        raise NotFound("This site has no sign-in provider.")
    given = context.query
    secret, _, destination = context.request.cookies.get(_PENDING, "").partition(".")
    state, code = given.get("state", ""), given.get("code", "")
    try:
        grant = provider.exchange_code(secret, _callback(context), state, code)
    except NotSignedIn as error:
        if context.visitor:  # in another tab, or before they went back a page
            return context.redirect(unquote(destination))
        return context.page("error.html", error.status, problem="not_signed_in", cause=str(error))
    auth.begin_session(context.request, context.site.accounts.sign_in_with_grant(grant))
    response = context.redirect(unquote(destination))
    auth.set_cookie(context.request, response, _PENDING, "", 0)
    return response


@pages.get("/register")
def _registration_form(context: PageContext) -> Response:
    if not context.site.accounts.settings.registration:
        raise NotFound("Accounts are made by this site's operator.")
    return _sign_in_page(context, "register.html")


@pages.post("/register")
def _register(context: PageContext) -> Response:
    try:
        entry = context.site.accounts.register(*_credentials(context), context.address)
    except Conflict as error:
        return _sign_in_page(context, "register.html", error.status, "name_taken")
    except InvalidInput as error:
        return _sign_in_page(context, "register.html", error.status, "account_rules")
    auth.begin_session(context.request, entry)
    return context.redirect(_destination(context))


@pages.post("/signout")
def sign_out(context: PageContext) -> Response:
    accounts, sid = context.site.accounts, auth.sid_of(context.request)
    if not sid:
        return context.redirect("/")
    tokens = accounts.sign_out(sid)
    auth.forget_session(context.request)
    home = f"{context.site.origin(context.request)}/"
    onward = tokens and accounts.provider and accounts.provider.sign_out_url(tokens, home)
    return context.to_provider("signed_out", onward) if onward else context.redirect("/")


def _sign_in_page(
    context: PageContext, template: str, status: int = 200, problem: str = ""
) -> Response:
    return context.page(
        template,
        status,
        problem=problem,
        name=context.form.get("username", ""),
        destination=_destination(context),
        registration=context.site.accounts.settings.registration,
        shortest=MIN_PASSWORD_LENGTH,
    )


def _credentials(context: PageContext) -> tuple[str, str]:
    return context.form.get("username", ""), context.form.get("password", "")


def _destination(context: PageContext) -> str:
    wish = context.form.get("next") or context.query.get("next") or context.referrer
    path = local_path(wish)
    return "/" if path.startswith(("/signin", "/signout", "/register")) else path


def _callback(context: PageContext) -> str:
    return f"{context.site.origin(context.request)}/signin/callback"


@pages.get("/my/account")
def _account(context: PageContext) -> Response:
    return _account_page(context, 200, "password_changed" if "changed" in context.query else "")


@pages.post("/my/account/password")
def _change_password(context: PageContext) -> Response:
    user, old, new = context.user, context.form.get("old", ""), context.form.get("new", "")
    try:
        entry = context.site.accounts.change_password(user, old, new, context.address)
    except NotSignedIn:
        return _account_page(context, 400, "not_your_password")
    except InvalidInput:
        return _account_page(context, 400, "password_rule")
    auth.begin_session(context.request, entry)
    return context.redirect("/my/account?changed=1")


@pages.get("/my/account/export")
def _export(context: PageContext) -> Response:
    data = msgspec.json.encode(personal_data.export(context.site.accounts.store, context.user.id))
    headers = {"Content-Disposition": 'attachment; filename="my-data.json"'}
    return Response(msgspec.json.format(data), headers=headers, media_type="application/json")


@pages.post("/my/account/delete")
def _delete(context: PageContext) -> Response:
    user = context.user
    if "sure" not in context.form:
        raise InvalidInput("Tick the box to say that everything is to be deleted.")
    personal_data.erase(context.site.accounts.store, user.id)
    return sign_out(context)


def _account_page(context: PageContext, status: int, news: str) -> Response:
    content = {"user": context.user, "news": news, "shortest": MIN_PASSWORD_LENGTH}
    return context.page("account.html", status, **content)
