"""Stories and their objects, made ready for a page."""

from collections.abc import Sequence

from babel.dates import format_date
from babel.numbers import format_decimal
from msgspec import Struct

from regesta.search.showcase import Item
from regesta.stories.story import Story, time_of
from regesta.web.portal import licences
from regesta.web.portal.address import object_path
from regesta.web.portal.reading import Summary
from regesta.web.portal.viewing import Viewing, viewing
from regesta.web.portal.words import Words
from regesta.web.site import Site

_THUMBNAIL = 480  # pixels
_TRIED_FOR_A_COVER = 6  # objects


class Exhibit(Struct, frozen=True):
    id: str
    path: str
    summary: Summary
    pictures: Viewing
    thumbnail: str | None


class Told(Struct, frozen=True):
    """A story with what a page says about it, in the visitor's language."""

    story: Story
    title: str
    date: str
    rating: str
    cover: str | None

    @property
    def state(self) -> str:
        if self.story.is_hidden:
            return "hidden"
        return "draft" if self.story.published is None else "published"

    @property
    def licence(self) -> licences.Licence | None:
        code = self.story.content.licence
        return licence_of(code) if code else None


def licence_of(code: str) -> licences.Licence:
    return licences.read(code if code == "CC0" else f"{code.replace('_', '-')} 4.0")


def exhibits(site: Site, items: Sequence[Item], words: Words) -> dict[str, Exhibit]:
    reader, pictures, shown = site.outline.reader(), site.catalogue.pictures(items), {}
    for item in items:
        view = viewing(pictures[item.id], None)
        thumbnail = view.picture.thumbnail(_THUMBNAIL) if view.picture else None
        summary = reader.summary(item.fields, words)
        shown[item.id] = Exhibit(item.id, object_path(item.id), summary, view, thumbnail)
    return shown


def told(site: Site, stories: Sequence[Story], words: Words) -> list[Told]:
    """The cover is the first picture that visitors may see."""
    tried = [story.content.objects[:_TRIED_FOR_A_COVER] for story in stories]
    shown = exhibits(site, site.catalogue.get([id for ids in tried for id in ids]), words)
    covers = ((shown[id].thumbnail for id in ids if id in shown) for ids in tried)
    return [
        _told(story, next(filter(None, thumbnails), None), words)
        for story, thumbnails in zip(stories, covers, strict=True)
    ]


def _told(story: Story, cover: str | None, words: Words) -> Told:
    day = time_of(story.published or story.updated)
    return Told(
        story,
        story.content.title or words.say["story_untitled"],
        format_date(day, "long", words.language),
        format_decimal(story.rating, "0.0", words.language) if story.rating else "",
        cover,
    )
