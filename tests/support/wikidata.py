"""A stand-in for Wikidata's API on loopback, and the ways in which it misbehaves."""

import json
import time

from support.web import Answer, WebServer

NEWEST = 10**9  # no item has had a higher number yet


def statement(value, rank="normal"):
    if isinstance(value, str) and value[0] == "Q" and value[1:].isdigit():
        value = {"entity-type": "item", "id": value}
    return {"mainsnak": {"snaktype": "value", "datavalue": {"value": value}}, "rank": rank}


def item(id, labels, *, sites=30, aliases=(), descriptions=None, **claims):
    """`labels` is by language, or one name for all."""
    labels = {"mul": labels} if isinstance(labels, str) else labels
    wikis = ["de", "en", *(f"x{number}" for number in range(sites))][:sites]
    name = next(iter(labels.values()))
    return {
        "type": "item",
        "id": id,
        "labels": _terms(labels),
        "descriptions": _terms(descriptions or {}),
        "aliases": {"mul": [{"language": "mul", "value": it} for it in aliases]},
        "claims": {property: [statement(value)] for property, value in claims.items()},
        "sitelinks": {f"{it}wiki": {"title": labels.get(it, name)} for it in wikis},
    }


def place(id, labels, longitude, latitude, globe="Q2", **more):
    globe = f"http://www.wikidata.org/entity/{globe}"
    return item(
        id, labels, P625={"longitude": longitude, "latitude": latitude, "globe": globe}, **more
    )


def person(id, labels, born, **more):
    birth = {"time": f"{born:+05}-01-01T00:00:00Z", "precision": 9}
    return item(id, labels, P31="Q5", P569=birth, **more)


def _terms(by_language):
    return {code: {"language": code, "value": text} for code, text in by_language.items()}


def _error(code, info, **more):
    return {"error": {"code": code, "info": info, **more}}


def read_only():
    return 200, {}, _error("readonly", "The wiki is currently in read-only mode.")


def limiting(seconds):
    return lambda: (429, {"Retry-After": str(seconds)}, "Too many requests")


def down():
    return 503, {}, "Our servers are currently under maintenance"


def slow(seconds):
    return lambda: time.sleep(seconds)


class Wikidata:
    """`trouble` is asked first for each request, and may return its status, headers and body."""

    def __init__(self, *items):
        self.items = {it["id"]: it for it in items}
        self.redirects = {}
        self.trouble = None
        self.lag = 0  # in seconds
        self.most_entities = 50  # that fit into a reply
        self.requests = []
        self.times = []
        self.agents = set()

    def __enter__(self):
        self._server = WebServer(self._answer).__enter__()
        self.url = f"{self._server.url}/w/api.php"
        return self

    def __exit__(self, *error):
        self._server.__exit__(*error)

    def _answer(self, request):
        query = request.query
        self.requests.append(query)
        self.times.append(time.monotonic())
        self.agents.add(request.headers["User-Agent"])
        troubled = self.trouble and self.trouble()
        if self.lag > int(query.get("maxlag", self.lag)):
            troubled = 200, {"Retry-After": "5"}, _error("maxlag", "Waiting for the query service")
        status, headers, body = troubled or (200, {}, getattr(self, query["action"])(query))
        return Answer(body if isinstance(body, str) else json.dumps(body), status, headers)

    def asked(self, parameter):
        return [it[parameter] for it in self.requests if parameter in it]

    def wbsearchentities(self, query):
        hits = []
        for each in sorted(self.items.values(), key=lambda it: -len(it["sitelinks"])):
            codes = (query["language"], "mul", "en")
            terms = [("label", each["labels"][it]) for it in codes if it in each["labels"]]
            terms += [("alias", it) for code in codes for it in each["aliases"].get(code, [])]
            matches = [
                {"type": type, "language": term["language"], "text": term["value"]}
                for type, term in terms
                if term["value"].lower().startswith(query["search"].lower())
            ]
            if matches:
                hits.append(
                    {"id": each["id"], "match": min(matches, key=lambda it: len(it["text"]))}
                )
        hits.sort(key=lambda it: it["match"]["text"].lower() != query["search"].lower())
        return {"search": hits[: int(query.get("limit", 7))], "success": 1}

    def wbgetentities(self, query):
        ids, languages = query["ids"].split("|"), query["languages"].split("|")
        if len(ids) > 50:
            return _error("toomanyvalues", 'Too many values supplied for parameter "ids".')
        if unborn := [it for it in ids if int(it[1:]) > NEWEST]:
            return _error("no-such-entity", "Could not find an entity.", id=unborn[0])
        entities = {id: self._entity(id, languages) for id in ids[: self.most_entities]}
        cut = {"warnings": {"result": {"*": "This result was truncated."}}}
        return {"entities": entities, "success": 1} | (cut if len(entities) < len(ids) else {})

    def query(self, query):
        property, value = query["srsearch"].removeprefix("haswbstatement:").split("=")
        holders = [
            {"title": id}
            for id, it in self.items.items()
            if statement(value) in it["claims"].get(property, [])
        ]
        return {"query": {"search": holders}}

    def _entity(self, id, languages):
        if not (found := self.items.get(self.redirects.get(id, id))):
            return {"id": id, "missing": ""}
        narrowed = {
            kind: {code: term for code, term in found[kind].items() if code in languages}
            for kind in ("labels", "descriptions")
        }
        moved = {"redirects": {"from": id, "to": found["id"]}} if id in self.redirects else {}
        return found | narrowed | moved
