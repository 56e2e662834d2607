"""Invented pictures, and a project that links to them."""

import io

import pyvips
from PIL import Image

import regesta
from support.projects import Library


def picture(width=80, height=60, colour=(200, 40, 40), suffix=".png"):
    """The bytes of a file of one colour."""
    image = (pyvips.Image.black(width, height) + list(colour)).cast("uchar")
    return image.copy(interpretation="srgb").write_to_buffer(suffix)


def opened(reply):
    assert reply.status_code == 200, reply.text
    return Image.open(io.BytesIO(reply.content))


def is_near(pixel, colour, by=6):
    return all(abs(a - b) <= by for a, b in zip(pixel, colour, strict=True))


class Museum(Library):
    """`images` is its `[images]` table. A record is hidden by `"shown": False`."""

    def __init__(self, folder, store=None, **images):
        super().__init__(folder, store)
        self.fields = {"shown": {"role": "visible"}}
        self.settings["schema"] = {"extends": "museum", "open": True, "fields": self.fields}
        self.sources["main"]["files"] = "data/*.jsonl"
        self.images = self.settings["images"] = {"pause": 0, **images}

    def hold(self, **objects):
        """By id: a link, a list of `images`, or the record's fields."""
        records = []
        for id, given in objects.items():
            images = [{"url": given}] if isinstance(given, str) else given
            fields = given if isinstance(given, dict) else {"images": images}
            records.append({"id": id, "title": id.title(), "shown": True, **fields})
        self.write("data/objects.jsonl", records)

    def pictures(self, id):
        with regesta.Catalogue(self.project) as catalogue:
            return catalogue.pictures(catalogue.get([id])).get(id, [])

    def kinds(self, *ids):
        return [picture.kind for id in ids for picture in self.pictures(id)]

    def copies(self):
        return list((self.folder / ".regesta/images").glob("*/*"))


def faults(report):
    return {cause: group.count for cause, group in report.images.faults.items()}
