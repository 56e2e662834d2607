"""An OAI-PMH repository on loopback. It behaves well until a test says otherwise."""

import csv
import gzip
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from support.web import Answer, WebServer

DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
OAI_DC = 'xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/"'
_TOKEN_START = "a+b/%2F &="  # survives only if it is encoded exactly once


@dataclass
class Item:
    title: str | None  # as it stands in the XML; None leaves the metadata out
    datestamp: str
    sets: tuple = ()
    deleted: bool = False
    left: tuple = ()  # sets whose lists report the item as deleted


class OaiServer(WebServer):
    """Tokens are offsets, as in most real servers.

    `tamper(page, request, answer)` may replace any answer to ListRecords or ListIdentifiers;
    pages count from 1 within their list.
    """

    def __init__(self):
        super().__init__()
        self.url += "/oai"
        self.reset()

    def reset(self):
        self.items = {}
        self.now = datetime(2020, 3, 1, 12, tzinfo=UTC)
        self.page_size = 2
        self.granularity = "YYYY-MM-DDThh:mm:ssZ"
        self.takes_seconds = True
        self.earliest = "2020-01-01T00:00:00Z"
        self.sets = ["maps", "prints", "prints:dutch"]
        self.states_size = True
        self.error_status = 200
        self.prefixes_on_envelope = False
        self.token_life = None  # the pages of one list after which its token has expired
        self.tamper = lambda page, request, answer: None
        self.requests.clear()

    def put(self, name, title="", sets=(), **more):
        """Add or change an item. A day passes, as with every change."""
        self.now += timedelta(hours=12)
        title = f"Title {name}" if title == "" else title
        self.items[f"oai:test:{name}"] = Item(title, f"{self.now:%FT%TZ}", tuple(sets), **more)
        self.now += timedelta(hours=12)

    def fill(self, count, sets=()):
        for name in range(1, count + 1):
            self.put(name, sets=sets)

    def delete(self, name):
        self.put(name, sets=self.items[f"oai:test:{name}"].sets, deleted=True)

    def forget(self, name):
        del self.items[f"oai:test:{name}"]

    def asked(self, verb):
        return [request.query for request in self.requests if request.query.get("verb") == verb]

    def answer(self, request):
        match request.query.get("verb"):
            case "Identify":
                return self.reply(
                    "<Identify><repositoryName>Test</repositoryName>"
                    f"<earliestDatestamp>{self.earliest}</earliestDatestamp>"
                    "<deletedRecord>transient</deletedRecord>"
                    f"<granularity>{self.granularity}</granularity></Identify>"
                )
            case "ListMetadataFormats":
                formats = "".join(
                    f"<metadataFormat><metadataPrefix>{prefix}</metadataPrefix></metadataFormat>"
                    for prefix in ("oai_dc", "qdc")
                )
                return self.reply(f"<ListMetadataFormats>{formats}</ListMetadataFormats>")
            case "ListSets" if self.sets:
                sets = "".join(
                    f"<set><setSpec>{spec}</setSpec><setName>{spec.title()}</setName></set>"
                    for spec in self.sets
                )
                return self.reply(f"<ListSets>{sets}</ListSets>")
            case "ListSets":
                return self.error("noSetHierarchy")
            case "GetRecord" if request.query["identifier"] in self.items:
                record = self._record(request.query["identifier"], None)
                return self.reply(f"<GetRecord>{record}</GetRecord>")
            case "GetRecord":
                return self.error("idDoesNotExist")
            case "ListRecords" | "ListIdentifiers":
                page, answer = self._list(dict(request.query))
                return self.tamper(page, request, answer) or answer
        return self.error("badVerb")

    def reply(self, content, status=200):
        prefixes = f" {DC} {OAI_DC}" if self.prefixes_on_envelope else ""
        return Answer(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"{prefixes}>'
            f"<responseDate>{self.now:%FT%TZ}</responseDate><request>test</request>"
            f"{content}</OAI-PMH>",
            status,
        )

    def error(self, code):
        return self.reply(f'<error code="{code}">It says {code}</error>', self.error_status)

    def _list(self, query):
        verb, start = query.pop("verb"), 0
        if token := query.pop("resumptionToken", None):
            if query:
                return 0, self.error("badArgument")
            if not token.startswith(_TOKEN_START):
                return 0, self.error("badResumptionToken")
            query, start = json.loads(token.removeprefix(_TOKEN_START))
        page, end = start // self.page_size + 1, start + self.page_size
        if code := self._objection(query, page):
            return page, self.error(code)
        keys = [key for key, item in self.items.items() if _selects(query, item)]
        if not keys[start:]:
            return page, self.error("noRecordsMatch")
        render = self._record if verb == "ListRecords" else self._header
        content = "".join(render(key, query.get("set")) for key in keys[start:end])
        size = f' completeListSize="{len(keys)}"' if self.states_size else ""
        token = escape(_TOKEN_START + json.dumps([query, end])) if end < len(keys) else ""
        content += f"<resumptionToken{size}>{token}</resumptionToken>"
        return page, self.reply(f"<{verb}>{content}</{verb}>")

    def _objection(self, query, page):
        lengths = {len(query[name]) for name in ("from", "until") if name in query}
        if len(lengths) > 1 or (20 in lengths and not self.takes_seconds):
            return "badArgument"
        if query.get("metadataPrefix") not in ("oai_dc", "qdc"):
            return "cannotDisseminateFormat"
        if "set" in query and not self.sets:
            return "noSetHierarchy"
        return "badResumptionToken" if self.token_life and page > self.token_life else None

    def _header(self, key, listed_set):
        item = self.items[key]
        status = ' status="deleted"' if item.deleted or listed_set in item.left else ""
        sets = "".join(f"<setSpec>{spec}</setSpec>" for spec in item.sets)
        return (
            f"<header{status}><identifier>{key}</identifier>"
            f"<datestamp>{item.datestamp}</datestamp>{sets}</header>"
        )

    def _record(self, key, listed_set):
        header, title = self._header(key, listed_set), self.items[key].title
        if title is None or 'status="deleted"' in header:
            return f"<record>{header}</record>"
        prefixes = "" if self.prefixes_on_envelope else f" {DC} {OAI_DC}"
        return (
            f"<record>{header}<metadata><oai_dc:dc{prefixes}><dc:title>{title}</dc:title>"
            "</oai_dc:dc></metadata></record>"
        )


def _selects(query, item):
    lower, upper, wanted = query.get("from", ""), query.get("until", "9"), query.get("set")
    in_set = not wanted or any(
        f"{spec}:".startswith(f"{wanted}:") for spec in item.sets + item.left
    )
    return in_set and lower <= item.datestamp and item.datestamp[: len(upper)] <= upper


def recorded(folder):
    """A server that replays the replies which `index.tsv` in `folder` lists."""
    with (folder / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))

    def answer(request):
        row = next((row for row in rows if dict(parse_qsl(row["query"])) == request.query), None)
        if row is None and "resumptionToken" in request.query:
            row = next(row for row in rows if row["error"] == "badResumptionToken")
        if row is None:
            return Answer("not recorded", 404)
        body = (folder / row["file"]).read_bytes()
        body = gzip.decompress(body) if row["file"].endswith(".gz") else body
        return Answer(body, int(row["http_status"]), {"Retry-After": row["retry_after"]})

    return WebServer(answer)
