"""The IIIF Presentation API 3: an object and its images as a manifest."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from regesta.images import urls
from regesta.images.facts import fitted
from regesta.model import museum
from regesta.model.flat_document import Flattener
from regesta.model.schema import Schema
from regesta.search.operator_search import title_of
from regesta.search.pictures import Picture, manifest_path
from regesta.search.service import Item
from regesta.web.iiif.image_api import profile_of

CONTEXT = "http://iiif.io/api/presentation/3/context.json"

Json = dict[str, Any]

_UNKNOWN_SIZE = 1000, 1000  # a canvas must have one
_THUMBNAIL = 400
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}(-[a-zA-Z]+)*")
_STATEMENT = re.compile(
    r"https?://(?:www\.)?(creativecommons\.org/(?:licenses|publicdomain)/|rightsstatements\.org/)"
    r"(?:(?:page|vocab)/)?([\w.+/-]+?)/?(?:(?:deed|legalcode)[\w.-]*)?(?:\?.*)?"
)


def manifest_of(item: Item, shown: Sequence[Picture], schema: Schema, origin: str) -> Json:
    id = origin + manifest_path(item.id)
    title = title_of(item.fields, schema) or item.id
    description, language = museum.localized_text(item.fields, "description")
    base = id.removesuffix("/manifest.json")
    shared_rights = {_rights(picture) for picture in shown}
    institution = museum.text(item.fields, "institution")
    page = museum.text(item.fields, "url") or ""
    homepage = {"id": _address(page, origin), "type": "Text", "label": _language_map([title])}
    return _with_given(
        {"@context": CONTEXT},
        id=id,
        type="Manifest",
        label=_language_map([title], museum.text(item.fields, "title_language")),
        summary=_language_map([description], language, may_be_html=True),
        metadata=_metadata(item, schema),
        rights=shared_rights.pop() if len(shared_rights) == 1 else None,
        requiredStatement=_attribution(shown, institution),
        homepage=[homepage | {"format": "text/html"}] if urls.host_of(page) else None,
        thumbnail=[{"id": _address(shown[0].thumbnail(_THUMBNAIL), origin), "type": "Image"}],
        items=[_canvas(each, number, base, origin) for number, each in enumerate(shown, 1)],
    )


def _canvas(picture: Picture, number: int, base: str, origin: str) -> Json:
    id = f"{base}/canvas/{picture.link.key}"
    width, height = picture.size or _UNKNOWN_SIZE
    painting = {"id": f"{id}/painting", "type": "Annotation", "motivation": "painting"}
    painting |= {"target": id}
    page = {"id": f"{id}/page", "type": "AnnotationPage"}
    return _with_given(
        {"id": id, "type": "Canvas", "width": width, "height": height},
        label=_language_map([picture.link.caption or str(number)]),
        rights=_rights(picture),
        requiredStatement=_attribution([picture]),
        items=[page | {"items": [painting | {"body": _image(picture, origin)}]}],
    )


def _image(picture: Picture, origin: str) -> Json:
    facts, is_ours = picture.facts, picture.kind == "local"
    address = f"{picture.service}{urls.WHOLE_IMAGE}" if is_ours else picture.link.whole_image
    if not is_ours and not urls.host_of(address):
        address = f"{picture.service}{urls.WHOLE_IMAGE}"
    image: Json = {"id": _address(address, origin), "type": "Image"}
    if is_ours and picture.size:
        width, height = fitted(*picture.size, picture.largest_side)
        image |= {"format": "image/jpeg", "width": width, "height": height}
    if facts and picture.service:  # without its info.json, a service's version is unknown
        id = _address(picture.service, origin)
        second = {"@id": id, "@type": "ImageService2", "profile": profile_of(2, facts.level)}
        third = {"id": id, "type": "ImageService3", "profile": f"level{facts.level}"}
        image["service"] = [second if facts.version == 2 else third]
    return image


def _metadata(item: Item, schema: Schema) -> list[Json]:
    """List the record's own values, but no enrichments, which a viewer would not mark as such."""
    made = {it.name.partition(".")[0] for it in schema.fields if it.enriched}
    flat = Flattener(schema).flatten({k: v for k, v in item.fields.items() if k not in made})
    values = {"date": museum.texts(item.fields, "date"), **flat["facet"], **flat["identifier"]}
    names = {path: re.sub(r"[._]+", " ", path).strip().capitalize() for path in values}
    return [
        {"label": _language_map([names[path] or path]), "value": value}
        for path, its in values.items()
        if path != "id" and (value := _language_map(map(str, its), may_be_html=True))
    ]


def _attribution(pictures: Sequence[Picture], institution: str | None = None) -> Json | None:
    parts = [
        part
        for link in (picture.link for picture in pictures)
        for part in (link.credit, link.creator, link.owner, link.rights_label or link.rights)
    ]
    value = _language_map(filter(None, [institution, *parts]), may_be_html=True)
    label = {"en": ["Attribution"], "de": ["Nachweis"], "nl": ["Naamsvermelding"]}
    return value and {"label": label, "value": value}


def _rights(picture: Picture) -> str | None:
    """Return the rights URI as IIIF demands it: Creative Commons or RightsStatements.org only."""
    found = _STATEMENT.fullmatch(picture.link.rights or "")
    if not found:
        return None
    return f"http://{found[1]}{'vocab/' if found[1].startswith('rights') else ''}{found[2]}/"


def _language_map(
    texts: Iterable[str], language: str | None = None, may_be_html: bool = False
) -> Json | None:
    """Build a IIIF language map. Where a viewer would read markup, angle brackets are escaped."""
    values = [
        f"<span>{html.escape(text)}</span>" if may_be_html and "<" in text else text
        for text in dict.fromkeys(texts)
        if text.strip()
    ]
    is_known = language and language != "und" and _LANGUAGE.fullmatch(language)
    return {language if language and is_known else "none": values} if values else None


def _address(link: str | None, origin: str) -> str:
    scheme, mark, rest = quote(link or "", safe="%/:?#@!$&'()*+,;=~").partition("://")
    return f"{scheme.lower()}{mark}{rest}" if mark else origin + scheme


def _with_given(start: Json, **more: object) -> Json:
    return start | {name: value for name, value in more.items() if value}
