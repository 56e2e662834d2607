"""The curators' desk: reports, hidden stories and decisions on entity links."""

from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import unquote

from starlette.responses import Response

from regesta.accounts.refusals import Invalid
from regesta.stories import listing, reports, verdicts
from regesta.stories.moderation import set_hidden
from regesta.stories.reading import readable_among
from regesta.web.portal.address import object_path
from regesta.web.portal.reporting import title_of
from regesta.web.portal.visits import Pages, Visit

_TABS = {
    "object": "/curate",
    "story": "/curate/stories",
    "hidden": "/curate/hidden",
    "decisions": "/curate/decisions",
}
_A_PAGE = 50
_LAST_OFFSET = 10**9

pages = Pages()


@pages.get(_TABS["object"])
def _object_reports(visit: Visit) -> Response:
    user = visit.curator
    with visit.site.community.store.reading() as transaction:
        found = reports.listed(transaction, user, "object", _A_PAGE + 1, _offset(visit))
    return _desk(visit, "object", found, titles=_titles(visit, [it.subject for it in found]))


@pages.get(_TABS["story"])
def _story_reports(visit: Visit) -> Response:
    user = visit.curator
    with visit.site.community.store.reading() as transaction:
        found = reports.listed(transaction, user, "story", _A_PAGE + 1, _offset(visit))
        stories = readable_among(transaction, user, {it.subject for it in found})
    return _desk(visit, "story", found, stories=stories)


@pages.get(_TABS["hidden"])
def _hidden_stories(visit: Visit) -> Response:
    user = visit.curator
    with visit.site.community.store.reading() as transaction:
        found = listing.hidden(transaction, user, listing.Wish(_A_PAGE + 1, _offset(visit)))
    return _desk(visit, "hidden", found.stories)


@pages.get(_TABS["decisions"])
def _decisions(visit: Visit) -> Response:
    user = visit.curator
    with visit.site.community.store.reading() as transaction:
        found = verdicts.listed(transaction, user, _A_PAGE + 1, _offset(visit))
    return _desk(visit, "decisions", found, titles=_titles(visit, [it.object for it in found]))


@pages.post("/curate/report")
def _settle_report(visit: Visit) -> Response:
    user, id, step = visit.curator, visit.form.get("id", ""), _step(visit, "read unread delete")
    kind: reports.Kind = "story" if visit.form.get("kind") == "story" else "object"
    with visit.site.community.store.writing() as transaction:
        if step == "delete":
            reports.remove(transaction, user, kind, id)
        else:
            reports.mark(transaction, user, kind, id, step == "read")
    return visit.back(_TABS[kind])


@pages.post("/curate/story")
def _hide_story(visit: Visit) -> Response:
    user, step = visit.curator, _step(visit, "hide show")
    with visit.site.community.store.writing() as transaction:
        set_hidden(transaction, user, visit.form.get("id", ""), step == "hide")
    return visit.back(_TABS["hidden"])


@pages.post("/curate/entity")
def _judge_link(visit: Visit) -> Response:
    user, step = visit.curator, _step(visit, "confirm reject withdraw")
    # Percent-encoded, as a browser would alter a line break in either.
    id, quote = unquote(visit.form.get("object", "")), unquote(visit.form.get("entity", ""))
    community = visit.site.community
    if step == "withdraw":
        with community.store.writing() as transaction:
            verdicts.withdraw(transaction, user, id, quote)
    else:
        item = reports.visible_object(visit.site.catalogue, id)
        entity = verdicts.entity_called(item, quote)
        with community.store.writing() as transaction:
            verdicts.decide(transaction, user, item, entity, step == "confirm")
    community.reindexer.catch_up()
    return visit.back(object_path(id))


def _step(visit: Visit, choices: str) -> str:
    if (step := visit.form.get("do", "")) not in choices.split():
        raise Invalid(f'"do" must be one of: {choices}.')
    return step


def _offset(visit: Visit) -> int:
    given = visit.query.get("skip", "")[:12]
    return min(int(given), _LAST_OFFSET) if given.isdecimal() else 0


def _titles(visit: Visit, ids: Sequence[str]) -> dict[str, str]:
    return {item.id: title_of(visit, item) for item in visit.site.catalogue.get(ids)}


def _day(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F}"


def _desk(visit: Visit, tab: str, entries: Sequence[object], **content: object) -> Response:
    """`entries` has one more than a page if there is another."""
    return visit.page(
        "curate.html",
        200,
        tabs=_TABS,
        tab=tab,
        entries=entries[:_A_PAGE],
        skip=_offset(visit) + _A_PAGE if len(entries) > _A_PAGE else None,
        object_path=object_path,
        day=_day,
        **content,
    )
