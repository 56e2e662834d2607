"""The forms on which visitors report an object or a story, and the curators' pages.

Curators read the reports, hide stories, and confirm or reject the links to entities.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import unquote

from starlette.responses import Response

from regesta.accounts.errors import InvalidInput
from regesta.errors import Translatable
from regesta.search.service import Item
from regesta.stories import moderation, queries
from regesta.stories.moderation import set_hidden
from regesta.stories.objects import visible_object
from regesta.stories.queries import read_stories, read_story
from regesta.web.portal.context import PageContext, PageRouter
from regesta.web.portal.links import object_path, story_path

_TABS = {
    "object": "/curate",
    "story": "/curate/stories",
    "hidden": "/curate/hidden",
    "decisions": "/curate/decisions",
}
_PAGE_SIZE = 50
_MAX_OFFSET = 10**9
pages = PageRouter()


def _title(context: PageContext, item: Item) -> str:
    return context.site.collection.formatter().summary(item.fields, context.translator).title


@pages.get("/report/object/{id:any_text}")
def _object_form(context: PageContext) -> Response:
    item = visible_object(context.site.catalogue, context.path["id"])
    path = object_path(item.id)
    return _report_page(context, "object", _title(context, item), path, f"/report{path}")


@pages.post("/report/object/{id:any_text}")
def _report_object(context: PageContext) -> Response:
    item = visible_object(context.site.catalogue, context.path["id"])
    message = context.form.get("message", "")
    moderation.report_object(context.site.accounts, context.visitor, context.address, item, message)
    return context.redirect(f"/report{object_path(item.id)}?sent=1")


@pages.get("/report/story/{id}")
def _story_form(context: PageContext) -> Response:
    context.user  # noqa: B018  # asks a visitor to sign in before typing a report
    with context.site.accounts.store.reading() as transaction:
        story = read_story(transaction, None, context.path["id"])
    action = f"/report/story/{story.id}"
    return _report_page(context, "story", story.content.title, story_path(story.id), action)


@pages.post("/report/story/{id}")
def _report_story(context: PageContext) -> Response:
    id = context.path["id"]
    moderation.report_story(
        context.site.accounts, context.user, id, context.form.get("message", "")
    )
    return context.redirect(f"/report/story/{id}?sent=1")


def _report_page(
    context: PageContext, kind: moderation.ReportKind, title: str, path: str, action: str
) -> Response:
    return context.page(
        "report.html",
        kind=kind,
        title=title,
        path=path,
        action=action,
        longest=moderation.MAX_MESSAGE_LENGTH,
        is_sent="sent" in context.query,
    )


@pages.get(_TABS["object"])
def _object_reports(context: PageContext) -> Response:
    user = context.curator
    with context.site.accounts.store.reading() as transaction:
        found = moderation.list_reports(
            transaction, user, "object", _PAGE_SIZE + 1, _offset(context)
        )
    return _curator_page(
        context, "object", found, titles=_titles(context, [it.subject for it in found])
    )


@pages.get(_TABS["story"])
def _story_reports(context: PageContext) -> Response:
    user = context.curator
    with context.site.accounts.store.reading() as transaction:
        found = moderation.list_reports(
            transaction, user, "story", _PAGE_SIZE + 1, _offset(context)
        )
        stories = read_stories(transaction, user, {it.subject for it in found})
    return _curator_page(context, "story", found, stories=stories)


@pages.get(_TABS["hidden"])
def _hidden_stories(context: PageContext) -> Response:
    user = context.curator
    with context.site.accounts.store.reading() as transaction:
        found = queries.list_hidden(
            transaction, user, queries.StoryQuery(_PAGE_SIZE + 1, _offset(context))
        )
    return _curator_page(context, "hidden", found.stories)


@pages.get(_TABS["decisions"])
def _decisions(context: PageContext) -> Response:
    user = context.curator
    with context.site.accounts.store.reading() as transaction:
        found = moderation.list_decisions(transaction, user, _PAGE_SIZE + 1, _offset(context))
    return _curator_page(
        context, "decisions", found, titles=_titles(context, [it.object for it in found])
    )


@pages.post("/curate/report")
def _change_report(context: PageContext) -> Response:
    user, id = context.curator, context.form.get("id", "")
    action = _action(context, "read unread delete")
    kind: moderation.ReportKind = "story" if context.form.get("kind") == "story" else "object"
    with context.site.accounts.store.writing() as transaction:
        if action == "delete":
            moderation.delete_report(transaction, user, kind, id)
        else:
            moderation.mark_report(transaction, user, kind, id, action == "read")
    return context.back(_TABS[kind])


@pages.post("/curate/story")
def _hide_story(context: PageContext) -> Response:
    user, action = context.curator, _action(context, "hide show")
    with context.site.accounts.store.writing() as transaction:
        set_hidden(transaction, user, context.form.get("id", ""), action == "hide")
    return context.back(_TABS["hidden"])


@pages.post("/curate/entity")
def _decide_link(context: PageContext) -> Response:
    user, action = context.curator, _action(context, "confirm reject withdraw")
    # Percent-encoded, as a browser would alter a line break in either.
    id, quote = unquote(context.form.get("object", "")), unquote(context.form.get("entity", ""))
    accounts = context.site.accounts
    if action == "withdraw":
        with accounts.store.writing() as transaction:
            moderation.withdraw_decision(transaction, user, id, quote)
    else:
        item = visible_object(context.site.catalogue, id)
        entity = moderation.entity_by_quote(item, quote)
        with accounts.store.writing() as transaction:
            moderation.decide_link(transaction, user, item, entity, action == "confirm")
    context.site.reindexer.catch_up()
    return context.back(object_path(id))


def _action(context: PageContext, choices: str) -> str:
    """Return the value of the button that was pressed, which must be one of `choices`."""
    if (action := context.form.get("do", "")) not in choices.split():
        raise InvalidInput(Translatable('"do" must be one of: {choices}.', choices=choices))
    return action


def _offset(context: PageContext) -> int:
    given = context.query.get("skip", "")[:12]
    return min(int(given), _MAX_OFFSET) if given.isdecimal() else 0


def _titles(context: PageContext, ids: Sequence[str]) -> dict[str, str]:
    return {item.id: _title(context, item) for item in context.site.catalogue.get(ids)}


def _day(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F}"


def _curator_page(
    context: PageContext, tab: str, entries: Sequence[object], **content: object
) -> Response:
    """Render one of the curators' tabs. If another page follows, `entries` has one too many."""
    return context.page(
        "curate.html",
        200,
        tabs=_TABS,
        tab=tab,
        entries=entries[:_PAGE_SIZE],
        skip=_offset(context) + _PAGE_SIZE if len(entries) > _PAGE_SIZE else None,
        object_path=object_path,
        day=_day,
        **content,
    )
