"""A REST API on loopback, with a path for each style of paging."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import urlencode

from support.web import Answer, WebServer


class RestServer(WebServer):
    """`tamper(start, request, answer)` may replace any answer; `start` is the page's offset."""

    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.items = {}
        self.now = datetime(2020, 3, 1, 12, tzinfo=UTC)
        self.page_size = 2
        self.states_total = True
        self.tamper = lambda start, request, answer: None
        self.requests.clear()

    def put(self, name, title="", **more):
        """Add or change an item. Two days pass, as with every change."""
        item = {"id": str(name), "title": title or f"Title {name}", "changed": f"{self.now:%FT%TZ}"}
        self.items[str(name)] = item | more
        self.now += timedelta(days=2)

    def fill(self, count):
        for name in range(1, count + 1):
            self.put(name)

    def answer(self, request):
        query = request.query
        start = int(query.get("start") or query.get("cursor", "c0")[1:])
        start += (int(query.get("page", 1)) - 1) * self.page_size
        answer = self.page(request.path, query, start)
        answer = self.tamper(start, request, answer) or answer
        answer.headers["Date"] = format_datetime(self.now, usegmt=True)
        return answer

    def page(self, path, query, start):
        if path.startswith("/objects/"):
            item = self.items.get(path.removeprefix("/objects/"))
            return Answer(json.dumps(item)) if item else Answer("no such object", 404)
        matching = [it for it in self.items.values() if it["changed"] >= query.get("since", "")]
        end = start + self.page_size
        items, more = matching[start:end], end < len(matching)
        link = f"{path}?{urlencode(query | {'start': end})}" if more else None
        total = {"total": len(matching)} if self.states_total else {}
        match path:
            case "/linked":
                return Answer(json.dumps({"items": items, "links": {"next": link}} | total))
            case "/headed":
                return Answer(
                    json.dumps(items), 200, {"Link": f'<{link}>; rel="next"'} if more else {}
                )
            case "/cursor":
                cursor = f"c{end}" if more else None
                return Answer(json.dumps({"items": items, "meta": {"after": cursor}} | total))
            case "/ids":
                return Answer(json.dumps({"ids": [item["id"] for item in items]} | total))
            case "/xml":
                return Answer(_xml(items, len(matching)))
        return Answer(json.dumps({"items": items} | total))


def _xml(items, total):
    records = "".join(
        f"<object>{''.join(f'<{key}>{value}</{key}>' for key, value in item.items())}</object>"
        for item in items
    )
    return f'<reply xmlns="urn:test"><head hits="{total}"/><list>{records}</list></reply>'
