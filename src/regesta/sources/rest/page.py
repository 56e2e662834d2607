"""One page of an API's list, in JSON or XML: its records, and what it says about the list."""

import json
import re
from collections.abc import Hashable, Iterable
from io import BytesIO
from typing import Any

from lxml import etree
from msgspec import Struct

from regesta import net
from regesta.errors import BadRecord, ConfigError, InputError, suggest
from regesta.formats.format import ReadOptions, parse
from regesta.formats.inputs import read_stream
from regesta.formats.json.splitter import outline
from regesta.formats.text import to_text
from regesta.formats.xml.encoding import utf8_reader
from regesta.formats.xml.parser import repair
from regesta.model.record import Notice, Piece, Record
from regesta.sources.rest.settings import RestSettings

_ERRORS = ("error", "errors", "adlibJSON.diagnostic.error")
_TOTAL_HEADERS = (
    "x-total-count",
    "x-total",
    "x-pagination-total-count",
    "x-wp-total",
    "omeka-s-total-results",
)
_USUAL_TOTALS = (
    "total",
    "totalResults",
    "totalItems",
    "totalCount",
    "total_count",
    "total_record_count",
    "totalElements",
    "page.totalElements",
    "hydra:totalItems",
    "@odata.count",
    "numberMatched",
    "numFound",
    "numberOfRecords",
    "response.numFound",
    "head.numFound",
    "hits.total.value",
    "hits.total",
    "meta.total",
    "pagination.total",
    "partOf.totalItems",
    "adlibJSON.diagnostic.hits",
    "diagnostic/hits",
)
# Search engines answer 200 with what they found in time, and may stop counting early.
_PARTIAL = ("timed_out", "_shards.failed", "responseHeader.partialResults", "incomplete_results")
_LOWER_BOUNDS = {"hits.total.relation": "gte", "response.numFoundExact": "false"}
_MORE_TO_COME = ("has_more", "hasMore", "has_next", "hasNext", "hasNextPage")
_NEXT_PAGE = ("nextPageToken", "next_page_token", "nextCursor", "next_cursor", "next_page")
_UNSET = ("", "0", "false")
_XML_PARSER = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)


class RestPage(Struct):
    """A parsed page: its records, and the envelope around them."""

    reply: net.Reply
    origin: str
    envelope: Any  # JSON-like data or an XML element
    items: list[Any]  # JSON values, or pieces of XML
    pieces: list[Piece]

    def text(self, path: str) -> str:
        return "" if isinstance(self.envelope, list) else text_at(self.envelope, path)

    def total(self, path: str | None) -> int | None:
        """Return the size that the API states for the list.

        Without a path, look in the usual places.
        """
        if path is None:
            stated = [*map(self.text, _USUAL_TOTALS), *map(self.reply.headers.get, _TOTAL_HEADERS)]
        else:
            stated = [self.text(path)] if path else []
        return next((int(text) for text in stated if re.fullmatch("[0-9]{1,15}", text or "")), None)

    def total_is_lower_bound(self) -> bool:
        """Tell whether the API says that it stopped counting early."""
        return any(self.text(name) == word for name, word in _LOWER_BOUNDS.items())

    def partial_result_key(self) -> str | None:
        """Return the key by which the reply admits that it lacks records, if there is one."""
        return self._first_set(_PARTIAL)

    def next_page_key(self, has_new_records: bool) -> str | None:
        """Return the key that says another page follows.

        Past their end, many APIs still name one.
        """
        names = _MORE_TO_COME + _NEXT_PAGE if has_new_records else _MORE_TO_COME
        parents = ("", "meta.", "pagination.", "paging.", "pageInfo.")
        return self._first_set(it + name for it in parents for name in names)

    def _first_set(self, paths: Iterable[str]) -> str | None:
        if not isinstance(self.envelope, dict):
            return None
        return next((path for path in paths if self.text(path) not in _UNSET), None)

    def ids(self, path: str | None) -> list[str]:
        """Return each item's id, or "" where it has none."""
        if isinstance(self.envelope, etree._Element):
            return [text_at(body_of(item), path or ".") for item in self.items]
        return [
            text_at(item, (path or "id") if isinstance(item, dict) else ".") for item in self.items
        ]

    def identities(self, path: str | None) -> list[Hashable]:
        """Return what tells the items apart: their ids, or else their content."""
        is_xml = isinstance(self.envelope, etree._Element)
        ids = [""] * len(self.items) if is_xml and not path else self.ids(path)
        return [
            own or (item.data if is_xml else repr(item))
            for own, item in zip(ids, self.items, strict=True)
        ]


class PageReader:
    """Parses the replies of one list. An empty page is no error, but a reply that is no page is."""

    def __init__(self, settings: RestSettings) -> None:
        self._settings = settings
        self._record = settings.record
        self._has_found_records = False
        self._root: object = None

    def read(self, reply: net.Reply, origin: str) -> RestPage:
        if reply.status == 204:
            return RestPage(reply, origin, None, [], [])
        text = to_text(reply.body, errors="replace")
        if text.lstrip("\0 \t\r\n").startswith("<"):
            return self._xml(reply, origin)
        return self._json(reply, text, origin)

    def _json(self, reply: net.Reply, text: str, origin: str) -> RestPage:
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            raise _not_a_page(reply, origin) from None
        if self._record is None and data:
            self._record = _records_path(data, text, origin)
        found = _find_in_json(data, _plain_path(self._record)) if self._record else []
        items = [
            item
            for value in found
            for item in (value if isinstance(value, list) else [value] if value else [])
        ]
        pieces = self._split(reply, origin) if items and not self._settings.detail else []
        page = RestPage(reply, origin, data, items, pieces)
        if items:
            self._has_found_records = True
        elif any(value for path in _ERRORS for value in _find_in_json(data, path)):
            raise _not_a_page(reply, origin)
        elif data and not found and page.total(self._settings.total) != 0:
            self._explain_missing_list(page, text)
        return page

    def _explain_missing_list(self, page: RestPage, text: str) -> None:
        """Raise, unless this is an API that leaves out a list when it is empty."""
        outlined = outline(text)
        values = page.envelope.values() if isinstance(page.envelope, dict) else ()
        has_lists = outlined.lists or any(value and isinstance(value, list) for value in values)
        if has_lists and not self._has_found_records:
            hint = suggest(self._record or "", outlined.lists)
            raise ConfigError(f'{page.origin}: the setting "record" must name the list.{hint}')
        if not (outlined.counts or (not self._record and [] in values)):
            raise _not_a_page(page.reply, page.origin)

    def _xml(self, reply: net.Reply, origin: str) -> RestPage:
        try:
            pieces, absence = self._split(reply, origin), None
        except InputError as error:
            pieces, absence = [], error
        items = [piece for piece in pieces if not isinstance(piece, Notice)]
        try:
            envelope = _envelope(reply.body, origin, [item.data for item in items])
        except etree.XMLSyntaxError:
            raise _not_a_page(reply, origin) from None
        if not items:
            self._check_empty_xml(envelope, absence, reply, origin)
        self._root = envelope.tag
        return RestPage(reply, origin, envelope, items, pieces)

    def _check_empty_xml(
        self, envelope: etree._Element, absence: InputError | None, reply: net.Reply, origin: str
    ) -> None:
        is_page = envelope.tag == (self._root or envelope.tag)
        if not is_page or list(envelope.iter("{*}html", "{*}error", "{*}Error", "{*}Fault")):
            raise _not_a_page(reply, origin)
        branches = [(each.getparent(), each.tag) for each in envelope.iter("*") if len(each)]
        if len(set(branches)) < len(branches):  # something repeats, so there are records
            raise ConfigError(str(absence).replace("--record", 'the setting "record":'))

    def _split(self, reply: net.Reply, origin: str) -> list[Piece]:
        return list(read_stream(BytesIO(reply.body), origin, ReadOptions(record=self._record)))


def text_at(body: Any, path: str) -> str:
    """Return the first plain value at `path` as text, or "" if there is none.

    A path looks like `head.total` in JSON, and like `head/total` or `head/@total` in XML.
    """
    if isinstance(body, etree._Element):
        return _text_in_xml(body, path).strip()
    for value in _find_in_json(body, _plain_path(path)):
        if isinstance(value, str | int | float):
            return str(value).lower() if isinstance(value, bool) else str(value).strip()
    return ""


def body_of(piece: Piece) -> Any:
    try:
        return parse(piece).body if isinstance(piece, Record) else None
    except BadRecord:
        return None  # it is rejected later, when it is mapped


def _find_in_json(data: Any, path: str) -> list[Any]:
    """Find all values at `path`. Lists on the way are passed through, and keys may hold dots."""
    if not path:
        return [data]
    if isinstance(data, list):
        return [found for each in data for found in _find_in_json(each, path)]
    if not isinstance(data, dict):
        return []
    return [
        found
        for key, value in data.items()
        if path == key or path.startswith(f"{key}.")
        for found in _find_in_json(value, path[len(key) + 1 :])
    ]


def _plain_path(path: str) -> str:
    """Rewrite `$.a.b[*]` and `/a/b` as `a.b`."""
    path = path.replace("/", ".") if path.startswith("/") else path
    return re.sub(r"^\$(?!\w)|\[\*?\]", "", path).strip(".")


def _text_in_xml(element: etree._Element, path: str) -> str:
    """Find text by a path that starts at the element or within it. Prefixes are ignored."""
    named = re.fullmatch(r"(.*?)/?(?:@([\w.:-]+))?", path.strip("/"))
    assert named
    steps = [re.sub(r"^[\w.-]+:", "", step) for step in named[1].split("/") if step.strip(".")]
    try:
        found = element.find("/".join([".", *(f"{{*}}{step}" for step in steps)]))
        if found is None and steps[0] == etree.QName(element).localname:
            found = element.find("/".join([".", *(f"{{*}}{step}" for step in steps[1:])]))
    except (SyntaxError, TypeError):
        raise ConfigError(f'"{path}" is no path into XML, such as "head/total"') from None
    if found is None:
        return ""
    if not named[2]:
        return found.text or ""
    name = named[2].rpartition(":")[2]
    return next((text for key, text in found.items() if key.rpartition("}")[2] == name), "")


def _records_path(data: Any, text: str, origin: str) -> str | None:
    if isinstance(data, list):
        return "."
    try:
        return outline(text).records_path(origin)
    except InputError:
        return None


def _envelope(body: bytes, origin: str, records: list[bytes]) -> etree._Element:
    """Parse the page without its records, so that one ill-formed record does not spoil it."""
    text = utf8_reader(BytesIO(body), origin, None)(-1)
    parts, position = [], 0
    for record in records:
        if (start := text.find(record, position)) >= 0:
            parts.append(text[position:start])
            position = start + len(record)
    rest = b"".join([*parts, text[position:]]).strip()
    try:
        return etree.fromstring(rest, _XML_PARSER)
    except etree.XMLSyntaxError:
        return etree.fromstring(repair(rest, "")[0], _XML_PARSER)


def _not_a_page(reply: net.Reply, origin: str) -> InputError:
    return InputError(
        f'{origin} has status {reply.status}, but is no whole list of records ("'
        f'{net.excerpt(reply.body)}"). Check the address and "record". If this is a check for '
        "robots, ask the provider for access."
    )
