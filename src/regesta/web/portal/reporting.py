"""The forms on which visitors report an object or a story."""

from urllib.parse import quote

from starlette.responses import Response

from regesta.search.showcase import Item
from regesta.stories import reports
from regesta.stories.reading import readable
from regesta.web.portal.address import object_path
from regesta.web.portal.visits import Pages, Visit

pages = Pages()


def story_path(id: str) -> str:
    return f"/stories/{quote(id, safe='')}"


def title_of(visit: Visit, item: Item) -> str:
    return visit.site.outline.reader().summary(item.fields, visit.words).title


@pages.get("/report/object/{id:any_text}")
def _object_form(visit: Visit) -> Response:
    item = reports.visible_object(visit.site.catalogue, visit.path["id"])
    path = object_path(item.id)
    return _form(visit, "object", title_of(visit, item), path, f"/report{path}")


@pages.post("/report/object/{id:any_text}")
def _report_object(visit: Visit) -> Response:
    item = reports.visible_object(visit.site.catalogue, visit.path["id"])
    message = visit.form.get("message", "")
    reports.report_object(visit.site.community, visit.visitor, visit.address, item, message)
    return visit.redirect(f"/report{object_path(item.id)}?sent=1")


@pages.get("/report/story/{id}")
def _story_form(visit: Visit) -> Response:
    visit.user  # noqa: B018  # a stranger signs in before they write
    with visit.site.community.store.reading() as transaction:
        story = readable(transaction, None, visit.path["id"])
    action = f"/report/story/{story.id}"
    return _form(visit, "story", story.content.title, story_path(story.id), action)


@pages.post("/report/story/{id}")
def _report_story(visit: Visit) -> Response:
    id = visit.path["id"]
    reports.report_story(visit.site.community, visit.user, id, visit.form.get("message", ""))
    return visit.redirect(f"/report/story/{id}?sent=1")


def _form(visit: Visit, kind: reports.Kind, title: str, path: str, action: str) -> Response:
    return visit.page(
        "report.html",
        kind=kind,
        title=title,
        path=path,
        action=action,
        longest=reports.LONGEST_MESSAGE,
        is_sent="sent" in visit.query,
    )
