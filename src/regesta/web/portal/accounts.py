"""The pages for signing in and out, registering, and managing one's own account."""

from secrets import token_urlsafe
from urllib.parse import quote, unquote

import msgspec
from starlette.responses import RedirectResponse, Response

from regesta.accounts.errors import Conflict, InvalidInput, NotFound, NotSignedIn, RateLimited
from regesta.accounts.users import MIN_PASSWORD_LENGTH
from regesta.errors import Translatable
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
        return _form_page(context, "signin.html")
    secret = token_urlsafe(32)
    response = RedirectResponse(provider.sign_in_url(secret, _callback_url(context)), 303)
    pending = f"{secret}.{quote(_destination(context), safe='')}"
    auth.set_cookie(context.request, response, _PENDING, pending, _PENDING_SECONDS)
    return response


@pages.post("/signin")
def _sign_in(context: PageContext) -> Response:
    _ = context.translator.gettext
    if context.site.accounts.provider:
        raise NotFound(Translatable("Passwords are typed at the sign-in provider."))
    try:
        entry = context.site.accounts.sign_in(*_credentials(context), context.address)
    except NotSignedIn as error:
        return _form_page(
            context, "signin.html", error.status, _("The name or the password is wrong.")
        )
    except RateLimited as error:
        return _form_page(
            context,
            "signin.html",
            error.status,
            _("There were too many failed attempts. Try again in 15 minutes."),
        )
    auth.begin_session(context.request, entry)
    return context.redirect(_destination(context))


@pages.get("/signin/callback")
def _sign_in_callback(context: PageContext) -> Response:
    """Finish a sign-in when the provider sends the browser back."""
    if not (provider := context.site.accounts.provider):
        raise NotFound(Translatable("This site has no sign-in provider."))
    given = context.query
    secret, _, destination = context.request.cookies.get(_PENDING, "").partition(".")
    state, code = given.get("state", ""), given.get("code", "")
    try:
        grant = provider.exchange_code(secret, _callback_url(context), state, code)
    except NotSignedIn as error:
        if context.visitor:  # in another tab, or before they went back a page
            return context.redirect(unquote(destination))
        return context.error_page(error.status, "not_signed_in", error)
    auth.begin_session(context.request, context.site.accounts.sign_in_with_grant(grant))
    response = context.redirect(unquote(destination))
    auth.set_cookie(context.request, response, _PENDING, "", 0)
    return response


@pages.get("/register")
def _registration_form(context: PageContext) -> Response:
    if not context.site.accounts.settings.registration:
        raise NotFound(Translatable("Accounts are made by this site's operator."))
    return _form_page(context, "register.html")


@pages.post("/register")
def _register(context: PageContext) -> Response:
    _ = context.translator.gettext
    try:
        entry = context.site.accounts.register(*_credentials(context), context.address)
    except Conflict as error:
        return _form_page(context, "register.html", error.status, _("This name is taken."))
    except InvalidInput as error:
        rules = _(
            "A name is made of letters, digits, spaces and . @ + ' - _,"
            " and a password has at least 8 characters."
        )
        return _form_page(context, "register.html", error.status, rules)
    auth.begin_session(context.request, entry)
    return context.redirect(_destination(context))


@pages.post("/signout")
def _sign_out(context: PageContext) -> Response:
    accounts, sid = context.site.accounts, auth.sid_of(context.request)
    if not sid:
        return context.redirect("/")
    tokens = accounts.sign_out(sid)
    auth.forget_session(context.request)
    home = f"{context.site.origin(context.request)}/"
    provider_url = tokens and accounts.provider and accounts.provider.sign_out_url(tokens, home)
    if not provider_url:
        return context.redirect("/")
    return context.to_provider(context.translator.gettext("You are signed out"), provider_url)


def _form_page(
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
    """Return the page to go to after signing in."""
    asked = context.form.get("next") or context.query.get("next") or context.referrer
    path = local_path(asked)
    return "/" if path.startswith(("/signin", "/signout", "/register")) else path


def _callback_url(context: PageContext) -> str:
    return f"{context.site.origin(context.request)}/signin/callback"


@pages.get("/my/account")
def _account(context: PageContext) -> Response:
    _ = context.translator.gettext
    changed = _("The password is changed, and you are signed out everywhere else.")
    return _account_page(context, 200, changed if "changed" in context.query else "")


@pages.post("/my/account/password")
def _change_password(context: PageContext) -> Response:
    _ = context.translator.gettext
    user, old, new = context.user, context.form.get("old", ""), context.form.get("new", "")
    try:
        entry = context.site.accounts.change_password(user, old, new, context.address)
    except NotSignedIn:
        return _account_page(context, 400, _("The password is wrong."))
    except InvalidInput:
        return _account_page(context, 400, _("A password has at least 8 characters."))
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
        raise InvalidInput(Translatable("Tick the box to say that everything is to be deleted."))
    personal_data.erase(context.site.accounts.store, user.id)
    return _sign_out(context)


def _account_page(context: PageContext, status: int, message: str) -> Response:
    content = {"user": context.user, "message": message, "shortest": MIN_PASSWORD_LENGTH}
    return context.page("account.html", status, **content)
