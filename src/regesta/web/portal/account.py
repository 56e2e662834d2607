"""A user's page about their own account."""

import msgspec
from starlette.responses import Response

from regesta.accounts.accounts import SHORTEST_PASSWORD
from regesta.accounts.refusals import Invalid, NotSignedIn
from regesta.stories import personal_data
from regesta.web import identity
from regesta.web.portal.signing_in import sign_out
from regesta.web.portal.visits import Pages, Visit

pages = Pages()


@pages.get("/my/account")
def _account(visit: Visit) -> Response:
    return _page(visit, 200, "password_changed" if "changed" in visit.query else "")


@pages.post("/my/account/password")
def _change_password(visit: Visit) -> Response:
    user, old, new = visit.user, visit.form.get("old", ""), visit.form.get("new", "")
    try:
        entry = visit.site.community.change_password(user, old, new, visit.address)
    except NotSignedIn:
        return _page(visit, 400, "not_your_password")
    except Invalid:
        return _page(visit, 400, "password_rule")
    identity.begin_session(visit.request, entry)
    return visit.redirect("/my/account?changed=1")


@pages.get("/my/account/export")
def _export(visit: Visit) -> Response:
    data = msgspec.json.encode(personal_data.export(visit.site.community.store, visit.user.id))
    headers = {"Content-Disposition": 'attachment; filename="my-data.json"'}
    return Response(msgspec.json.format(data), headers=headers, media_type="application/json")


@pages.post("/my/account/delete")
def _delete(visit: Visit) -> Response:
    user = visit.user
    if "sure" not in visit.form:
        raise Invalid("Tick the box to say that everything is to be deleted.")
    personal_data.erase(visit.site.community.store, user.id)
    return sign_out(visit)


def _page(visit: Visit, status: int, news: str) -> Response:
    content = {"user": visit.user, "news": news, "shortest": SHORTEST_PASSWORD}
    return visit.page("account.html", status, **content)
