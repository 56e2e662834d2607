"""The editor's form. Each of its buttons first saves all texts, and then does its own work."""

from urllib.parse import unquote, urlencode

import msgspec
from starlette.responses import Response

from regesta.accounts.refusals import Invalid, Refusal
from regesta.errors import RegestaError
from regesta.store.transaction import Transaction
from regesta.stories import chapters, gathering, reading, writing
from regesta.stories.refusals import Refused
from regesta.stories.story import Story
from regesta.stories.texts import Edit, fingerprint, tidy
from regesta.web.portal.stories.editor import Field, editor_page, unsaved
from regesta.web.portal.visits import Pages, Visit

pages = Pages()


@pages.get("/my/stories/{id}")
def _editor(visit: Visit) -> Response:
    user = visit.user
    with visit.site.community.store.reading() as transaction:
        story = reading.own(reading.readable(transaction, user, visit.path["id"]))
    return editor_page(visit, story, {})


@pages.post("/my/stories/{id}/texts")
def _autosave(visit: Visit) -> Response:
    """Tells the script of each field as the page would show it now."""
    edits = _edits(visit)
    story, refused = _save(visit, edits)
    saved = {name: Field(name, "", fingerprint(tidy(name, it.text))) for name, it in edits.items()}
    fields = saved | _unsaved(visit, story, edits, refused)
    return Response(msgspec.json.encode(list(fields.values())), media_type="application/json")


@pages.post("/my/stories/{id}")
def _submit(visit: Visit) -> Response:
    edits = _edits(visit)
    try:
        story, refused = _save(visit, edits)
    except RegestaError as error:
        if not (typed := _typed(edits)):
            raise
        status = error.status if isinstance(error, Refusal) else 503
        return visit.page("stories/rescue.html", status, typed=typed, cause=status)
    if refused:
        fields = _unsaved(visit, story, edits, refused)
        return editor_page(visit, story, fields, next(iter(refused.values())))
    try:
        with visit.site.community.store.writing() as transaction:
            return visit.redirect(_act(visit, transaction))
    except Refused as refusal:
        return editor_page(visit, story, {}, refusal)


def _command(visit: Visit) -> list[str]:
    """A button's value: a verb, and what it is about."""
    return [unquote(word) for word in visit.form.get("do", "save").split(" ")]


def _edits(visit: Visit) -> dict[str, Edit]:
    """With the author's answer to a conflict."""
    form = visit.form
    names = (key.removeprefix("text.") for key in form if key.startswith("text."))
    edits = {name: Edit(form[f"text.{name}"], form.get(f"seen.{name}", "")) for name in names}
    match _command(visit):
        case ["mine", name, theirs] if name in edits:
            edits[name] = Edit(edits[name].text, theirs)
        case ["theirs", name] if name in edits:
            del edits[name]
    return edits


def _save(visit: Visit, edits: dict[str, Edit]) -> tuple[Story, dict[str, Refused]]:
    user = visit.user
    with visit.site.community.store.writing() as transaction:
        return writing.revise(transaction, user, visit.path["id"], edits)


def _typed(edits: dict[str, Edit]) -> list[str]:
    """The prose that differs from what was saved."""
    changed = (name for name, it in edits.items() if it.seen != fingerprint(tidy(name, it.text)))
    texts = (edits[name].text for name in changed if name not in ("language", "licence"))
    return list(filter(None, texts))


def _unsaved(
    visit: Visit, story: Story, edits: dict[str, Edit], refused: dict[str, Refused]
) -> dict[str, Field]:
    words = visit.words
    return {name: unsaved(story, name, edits[name], it, words) for name, it in refused.items()}


def _act(visit: Visit, transaction: Transaction) -> str:
    """Returns where the author goes next."""
    acting, id = (transaction, visit.user), visit.path["id"]
    match _command(visit):
        case ["save"]:
            return _here(visit, "find" if visit.form.get("find") else "")
        case ["mine", name, _] | ["theirs", name]:
            return _here(visit, f"text-{name}")
        case ["preview"]:
            return f"/stories/{id}"
        case ["publish"]:
            writing.publish(*acting, id)
            return f"/stories/{id}"
        case ["withdraw"]:
            writing.withdraw(*acting, id)
            return _here(visit)
        case ["delete"]:
            writing.delete(*acting, id)
            return "/my/stories"
        case ["gather", object_id]:
            gathering.put_in_basket(*acting, visit.site.catalogue, id, object_id)
            return _here(visit, "basket", visit.form.get("into", ""))
        case ["discard", object_id]:
            gathering.take_from_basket(*acting, id, object_id)
            return _here(visit, "basket", visit.form.get("into", ""))
        case ["into", chapter]:
            return _here(visit, "basket", chapter)
        case command:
            return _here(visit, _arrange(visit, transaction, command))


def _arrange(visit: Visit, transaction: Transaction, command: list[str]) -> str:
    """Changes the chapters as they are now, not as the page had them. Returns where to look."""
    acting, catalogue = (transaction, visit.user), visit.site.catalogue
    story = writing.for_change(*acting, visit.path["id"])
    match command:
        case ["chapter", object_id]:
            story = chapters.add(*acting, catalogue, story.id, [object_id])
            return f"text-{story.content.chapters[-1].id}"
        case ["up" | "down" as way, chapter]:
            position = chapters.position_of(story, chapter) + (1 if way == "down" else -1)
            chapters.move(*acting, story.id, chapter, position)
        case ["show" | "drop" as verb, chapter, object_id]:
            held = story.content.chapters[chapters.position_of(story, chapter)].objects
            ids = [it for it in held if it != object_id] + [object_id] * (verb == "show")
            chapters.set_objects(*acting, catalogue, story.id, chapter, ids)
        case ["remove", chapter]:
            seen = fingerprint(tidy(chapter, visit.form.get(f"text.{chapter}", "")))
            chapters.remove(*acting, story.id, chapter, seen)
            return "chapters"
        case _:
            raise Invalid("The editor has no such button.")
    return f"chapter-{chapter}"


def _here(visit: Visit, anchor: str = "", into: str = "") -> str:
    kept = {"find": visit.form.get("find", "").strip(), "into": into}
    query = urlencode({name: value for name, value in kept.items() if value})
    return f"/my/stories/{visit.path['id']}?{query}#{anchor}"
