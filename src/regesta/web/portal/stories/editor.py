"""What the editor shows: the story, what was typed but not saved, and objects to choose from."""

from collections.abc import Mapping
from urllib.parse import quote

from msgspec import Struct
from starlette.responses import Response

from regesta.errors import RegestaError
from regesta.model.query import Query
from regesta.search.showcase import Item
from regesta.stories import gathering, objects
from regesta.stories.refusals import MOST_IN_A_CHAPTER, Refused
from regesta.stories.story import LANGUAGES, LICENCES, Story
from regesta.stories.texts import Edit, fingerprint
from regesta.web.portal.stories.showing import exhibits, licence_of, told
from regesta.web.portal.visits import Visit
from regesta.web.portal.words import Words, words_for

_OFFERED = 8  # objects in each list


class Field(Struct, frozen=True):
    name: str
    text: str
    seen: str  # the fingerprint of the saved text that `text` set out from
    problem: str = ""
    theirs: str | None = None  # what was saved elsewhere meanwhile
    their_fingerprint: str = ""


def explained(refusal: Refused, words: Words) -> str:
    return words.say[f"story_refused_{refusal.reason}"].format(limit=words.number(refusal.limit))


def unsaved(story: Story, name: str, edit: Edit, refusal: Refused, words: Words) -> Field:
    theirs = story.content.texts[name] if refusal.reason == "outdated" else None
    problem = explained(refusal, words)
    return Field(name, edit.text, edit.seen or "", problem, theirs, fingerprint(theirs or ""))


def editor_page(
    visit: Visit, story: Story, typed: Mapping[str, Field], refusal: Refused | None = None
) -> Response:
    site, words = visit.site, visit.words
    given = {**visit.query, **visit.form}
    content, find = story.content, given.get("find", "").strip()
    saved = {name: Field(name, text, fingerprint(text)) for name, text in content.texts.items()}
    offers = _offers(visit, story, find)
    items = site.catalogue.get([*content.objects, *story.basket])
    return visit.page(
        "stories/editor.html",
        refusal.status if refusal else 200,
        it=told(site, [story], words)[0],
        fields={**saved, **typed},
        orphans=[field.text for name, field in typed.items() if name not in saved],
        problem=explained(refusal, words) if refusal else "",
        shown=exhibits(site, [*items, *(it for some in offers.values() for it in some)], words),
        waiting=[id for id in reversed(story.basket) if id not in content.objects],
        offers=offers,
        find=find,
        into=next((n for n, it in enumerate(content.chapters, 1) if it.id == given.get("into")), 0),
        language_choices=[(code, words_for(code).say["own_name"]) for code in LANGUAGES],
        licence_choices=[(code, licence_of(code).label) for code in LICENCES],
        most_in_a_chapter=MOST_IN_A_CHAPTER,
        quote=quote,
    )


def _offers(visit: Visit, story: Story, find: str) -> dict[str, list[Item]]:
    """The author can go on writing while the index cannot be asked."""
    catalogue, gathered = visit.site.catalogue, {*story.basket, *story.content.objects}
    with visit.site.community.store.reading() as transaction:
        liked = [
            it for it in gathering.favourites_of(transaction, visit.user) if it not in gathered
        ]
    try:
        found = catalogue.search(Query(find, 3 * _OFFERED)).items if find else []
        suggested = [] if find else objects.suggestions(catalogue, story, _OFFERED)
    except RegestaError:
        found = suggested = []
    return {
        "found": [it for it in found if it.id not in gathered][:_OFFERED],
        "favourites": catalogue.get(liked[: 3 * _OFFERED])[:_OFFERED],
        "suggestions": suggested,
    }
