"""The page on which a visitor edits a story.

The page is one form. Each of its buttons first saves all texts and then does its own work, so no
button loses what was typed.
"""

from collections.abc import Mapping
from urllib.parse import quote, unquote, urlencode

import msgspec
from msgspec import Struct
from starlette.responses import Response

from regesta.accounts.errors import InvalidInput, VisitorError
from regesta.errors import RegestaError, Translatable
from regesta.model.query import Query
from regesta.search.service import Item
from regesta.store.transaction import Transaction
from regesta.stories import changes, favourites, objects, queries
from regesta.stories.changes import add_to_basket, remove_from_basket
from regesta.stories.errors import StoryError
from regesta.stories.story import (
    LANGUAGES,
    LICENCES,
    MAX_CHAPTER_OBJECTS,
    Story,
    TextEdit,
    fingerprint,
    normalize_text,
)
from regesta.web.portal.context import PageContext, PageRouter
from regesta.web.portal.i18n import Translator, translator_for
from regesta.web.portal.stories import object_views, story_error_message, story_licence, story_views

_OFFERED = 8  # objects in each list

pages = PageRouter()


class FormField(Struct, frozen=True):
    """A text field of the editor, with the reason if its text could not be saved."""

    name: str
    text: str
    seen: str  # the fingerprint of the saved text when the author began to edit it
    problem: str = ""
    theirs: str | None = None  # what was saved elsewhere meanwhile
    their_fingerprint: str = ""


def _unsaved_field(
    story: Story, name: str, edit: TextEdit, error: StoryError, translator: Translator
) -> FormField:
    theirs = story.content.texts[name] if error.reason == "outdated" else None
    problem = story_error_message(error, translator)
    return FormField(name, edit.text, edit.seen or "", problem, theirs, fingerprint(theirs or ""))


def _editor_page(
    context: PageContext,
    story: Story,
    typed: Mapping[str, FormField],
    error: StoryError | None = None,
) -> Response:
    """Render the editor. The fields in `typed` could not be saved, and keep what was typed."""
    site, translator = context.site, context.translator
    given = {**context.query, **context.form}
    content, find = story.content, given.get("find", "").strip()
    saved = {name: FormField(name, text, fingerprint(text)) for name, text in content.texts.items()}
    offers = _offers(context, story, find)
    items = site.catalogue.get([*content.objects, *story.basket])
    return context.page(
        "stories/editor.html",
        error.status if error else 200,
        it=story_views(site, [story], translator)[0],
        fields={**saved, **typed},
        texts_without_field=[field.text for name, field in typed.items() if name not in saved],
        problem=story_error_message(error, translator) if error else "",
        shown=object_views(
            site, [*items, *(it for some in offers.values() for it in some)], translator
        ),
        waiting=[id for id in reversed(story.basket) if id not in content.objects],
        offers=offers,
        find=find,
        into=next((n for n, it in enumerate(content.chapters, 1) if it.id == given.get("into")), 0),
        language_choices=[(code, translator_for(code).language_name) for code in LANGUAGES],
        licence_choices=[(code, story_licence(code).label) for code in LICENCES],
        most_in_a_chapter=MAX_CHAPTER_OBJECTS,
        quote=quote,
    )


def _offers(context: PageContext, story: Story, find: str) -> dict[str, list[Item]]:
    """Return objects that the author may want to add. While the index is down, there are fewer."""
    catalogue, in_story = context.site.catalogue, {*story.basket, *story.content.objects}
    with context.site.accounts.store.reading() as transaction:
        liked = [
            it for it in favourites.favourites_of(transaction, context.user) if it not in in_story
        ]
    try:
        found = catalogue.search(Query(find, 3 * _OFFERED)).items if find else []
        suggested = [] if find else objects.suggestions(catalogue, story, _OFFERED)
    except RegestaError:
        found = suggested = []
    return {
        "found": [it for it in found if it.id not in in_story][:_OFFERED],
        "favourites": catalogue.get(liked[: 3 * _OFFERED])[:_OFFERED],
        "suggestions": suggested,
    }


@pages.get("/my/stories/{id}")
def _editor(context: PageContext) -> Response:
    user = context.user
    with context.site.accounts.store.reading() as transaction:
        story = queries.require_author(queries.read_story(transaction, user, context.path["id"]))
    return _editor_page(context, story, {})


@pages.post("/my/stories/{id}/texts")
def _autosave(context: PageContext) -> Response:
    """Save the texts for editor.js, and reply with each field's state."""
    edits = _edits(context)
    story, refused = _save(context, edits)
    saved = {
        name: FormField(name, "", fingerprint(normalize_text(name, it.text)))
        for name, it in edits.items()
    }
    fields = saved | _unsaved_fields(context, story, edits, refused)
    return Response(msgspec.json.encode(list(fields.values())), media_type="application/json")


@pages.post("/my/stories/{id}")
def _submit(context: PageContext) -> Response:
    edits = _edits(context)
    try:
        story, refused = _save(context, edits)
    except RegestaError as error:
        if not (typed := _changed_texts(edits)):
            raise
        status = error.status if isinstance(error, VisitorError) else 503
        return context.page("stories/unsaved.html", status, typed=typed, cause=status)
    if refused:
        fields = _unsaved_fields(context, story, edits, refused)
        return _editor_page(context, story, fields, next(iter(refused.values())))
    try:
        with context.site.accounts.store.writing() as transaction:
            return context.redirect(_run_command(context, transaction))
    except StoryError as error:
        return _editor_page(context, story, {}, error)


def _command(context: PageContext) -> list[str]:
    """Return the pressed button's value: a verb and its arguments."""
    return [unquote(word) for word in context.form.get("do", "save").split(" ")]


def _edits(context: PageContext) -> dict[str, TextEdit]:
    """Return the form's texts by field. In a conflict, the pressed button chooses the version."""
    form = context.form
    names = (key.removeprefix("text.") for key in form if key.startswith("text."))
    edits = {name: TextEdit(form[f"text.{name}"], form.get(f"seen.{name}", "")) for name in names}
    match _command(context):
        case ["mine", name, theirs] if name in edits:
            edits[name] = TextEdit(edits[name].text, theirs)
        case ["theirs", name] if name in edits:
            del edits[name]
    return edits


def _save(context: PageContext, edits: dict[str, TextEdit]) -> tuple[Story, dict[str, StoryError]]:
    user = context.user
    with context.site.accounts.store.writing() as transaction:
        return changes.revise(transaction, user, context.path["id"], edits)


def _changed_texts(edits: dict[str, TextEdit]) -> list[str]:
    """Return the texts that differ from the saved ones, so that the author can copy them."""
    changed = (
        name for name, it in edits.items() if it.seen != fingerprint(normalize_text(name, it.text))
    )
    texts = (edits[name].text for name in changed if name not in ("language", "licence"))
    return list(filter(None, texts))


def _unsaved_fields(
    context: PageContext, story: Story, edits: dict[str, TextEdit], refused: dict[str, StoryError]
) -> dict[str, FormField]:
    translator = context.translator
    return {
        name: _unsaved_field(story, name, edits[name], it, translator)
        for name, it in refused.items()
    }


def _run_command(context: PageContext, transaction: Transaction) -> str:
    """Do what the pressed button asks for, and return the page to go to."""
    actor, id = (transaction, context.user), context.path["id"]
    match _command(context):
        case ["save"]:
            return _editor_url(context, "find" if context.form.get("find") else "")
        case ["mine", name, _] | ["theirs", name]:
            return _editor_url(context, f"text-{name}")
        case ["preview"]:
            return f"/stories/{id}"
        case ["publish"]:
            changes.publish(*actor, id)
            return f"/stories/{id}"
        case ["withdraw"]:
            changes.unpublish(*actor, id)
            return _editor_url(context)
        case ["delete"]:
            changes.delete_story(*actor, id)
            return "/my/stories"
        case ["gather", object_id]:
            add_to_basket(*actor, context.site.catalogue, id, object_id)
            return _editor_url(context, "basket", context.form.get("into", ""))
        case ["discard", object_id]:
            remove_from_basket(*actor, id, object_id)
            return _editor_url(context, "basket", context.form.get("into", ""))
        case ["into", chapter]:
            return _editor_url(context, "basket", chapter)
        case command:
            return _editor_url(context, _change_chapters(context, transaction, command))


def _change_chapters(context: PageContext, transaction: Transaction, command: list[str]) -> str:
    """Change the chapters as they are stored now, and return the anchor to scroll to."""
    actor, catalogue = (transaction, context.user), context.site.catalogue
    story = changes.lock_for_change(*actor, context.path["id"])
    match command:
        case ["chapter", object_id]:
            story = changes.add_chapter(*actor, catalogue, story.id, [object_id])
            return f"text-{story.content.chapters[-1].id}"
        case ["up" | "down" as way, chapter]:
            position = changes.chapter_position(story, chapter) + (1 if way == "down" else -1)
            changes.move_chapter(*actor, story.id, chapter, position)
        case ["show" | "drop" as verb, chapter, object_id]:
            held = story.content.chapters[changes.chapter_position(story, chapter)].objects
            ids = [it for it in held if it != object_id] + [object_id] * (verb == "show")
            changes.set_chapter_objects(*actor, catalogue, story.id, chapter, ids)
        case ["remove", chapter]:
            seen = fingerprint(normalize_text(chapter, context.form.get(f"text.{chapter}", "")))
            changes.remove_chapter(*actor, story.id, chapter, seen)
            return "chapters"
        case _:
            raise InvalidInput(Translatable("The editor has no such button."))
    return f"chapter-{chapter}"


def _editor_url(context: PageContext, anchor: str = "", into: str = "") -> str:
    kept = {"find": context.form.get("find", "").strip(), "into": into}
    query = urlencode({name: value for name, value in kept.items() if value})
    return f"/my/stories/{context.path['id']}?{query}#{anchor}"
