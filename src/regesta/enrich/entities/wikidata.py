"""Wikidata as an authority: the client for its API, a cache of answers, and its JSON format."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from math import inf
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from regesta import net
from regesta.enrich.entities.authority import (
    ANY_LANGUAGE,
    Candidate,
    NameInLanguage,
    WikidataItem,
    folded,
)
from regesta.enrich.entities.values import ITEM_ID, EntityType, as_point
from regesta.errors import RegestaError, UnreachableError
from regesta.store.key_value import KeyValueStore
from regesta.store.runs import now
from regesta.store.transaction import chunks, storable

_MIN_WAIT = 5  # seconds, after an error that will pass
_HEALTHY_SECONDS = 3  # within which a healthy server answers
_MAX_TIMEOUT = 20
_REPLY_BYTES = 128 * 2**20  # fifty countries with all their statements
_MAX_RETRY_AFTER = 86_400  # seconds; then a server that asked for more may say so again
_RETRY_TIMES = "wikidata.absences"  # stored by URL: the time before which it must not be called
_TRANSIENT_ERRORS = ("ratelimited", "readonly", "internal_api_error", "cirrussearch-")

_CACHE_SECONDS = 180 * 86_400

_Json = Mapping[str, Any]

_INSTANCE_OF, _SUBCLASS_OF, _IMAGE, _COORDINATES, _BORN = "P31", "P279", "P18", "P625", "P569"
_COUNTRY, _COUNTRY_CODE = "P17", "P297"
_OF_PERSONS = ("P21", _BORN)  # gods and figures of legend have a gender too
_OF_ORGANISATIONS = ("P159", "P452", "P1454")  # headquarters, industry, legal form
_HUMAN, _EARTH = "Q5", "/Q2"
_NAMES = {"Q101352", "Q202444", "Q12308941", "Q11879590", "Q3409032"}  # family and given names
_WIKI_PAGES = {"Q4167410", "Q22808320", "Q4167836", "Q13406463"}  # which only point to others

_IDS_AT_ONCE = 50
_HITS = 12  # exact matches come first, the best known of them on top
_ALIAS_SHARE = 0.5

_Answer = TypeVar("_Answer")
_Hits = dict[str, bool]  # by id, whether the name is only an alias


class WikidataError(RegestaError):
    """An error that the API reports, which it does with HTTP status 200."""

    def __init__(self, address: str, error: dict[str, Any]) -> None:
        self.code, self.id = str(error.get("code")), error.get("id")
        words = net.excerpt(f"{self.code}: {error.get('info')}".encode())
        super().__init__(f'{address} answered "{words}"')


class WikidataClient:
    """Calls the API, one request at a time and within its rate limit.

    Waits and slow answers may take `patience` seconds in all. Then it raises, and a later run goes
    on.
    """

    def __init__(
        self,
        key_values: KeyValueStore,
        *,
        url: str,
        contact: str,
        per_minute: float,
        patience: float,
    ) -> None:
        self._key_values = key_values
        self._url, self._contact = url, contact
        self._per_minute, self._patience = per_minute, patience
        self._address = net.mask_url(url)
        self._client: net.Client | None = None
        self._called_at = -inf
        self._seconds_left = patience
        self._waited = 0.0

    def call(self, **parameters: str) -> dict[str, Any]:
        self._check_retry_time()
        try:
            # No maxlag: it counts the query service's lag, which lasts hours and is not our doing.
            return self._answer(parameters | {"format": "json"})
        except UnreachableError as error:
            self._seconds_left = self._patience  # a cluster's worker outlives the run
            if isinstance(error, net.RetryLaterError):
                until = min(int(error.until.timestamp()), now() + _MAX_RETRY_AFTER)
                self._key_values.put(_RETRY_TIMES, {self._address: b"%d" % until})
            raise

    def _check_retry_time(self) -> None:
        """Raise if the server has asked, even in an earlier run, not to be called yet."""
        for until in map(int, self._key_values.get(_RETRY_TIMES, [self._address]).values()):
            if until > now():
                raise net.RetryLaterError(self._address, datetime.fromtimestamp(until, UTC))

    def _answer(self, parameters: dict[str, str]) -> dict[str, Any]:
        client = self._client = self._client or self._connect()
        while True:
            reply = self._request(client, parameters)
            try:
                body = msgspec.json.decode(reply.body, type=dict[str, Any])
            except msgspec.MsgspecError:
                words = net.excerpt(reply.body)
                raise UnreachableError(f'{client.address} sent no JSON but "{words}"') from None
            if not isinstance(error := body.get("error"), dict):
                return body
            failure = WikidataError(client.address, error)
            if not failure.code.startswith(_TRANSIENT_ERRORS):
                raise failure
            self._wait(max(net.retry_after(reply) or 0, _MIN_WAIT), str(failure))

    def _request(self, client: net.Client, parameters: dict[str, str]) -> net.Reply:
        if self._seconds_left <= 0:
            raise self._giving_up(f"{client.address} answers slowly")
        time.sleep(max(self._called_at + 60 / self._per_minute - time.monotonic(), 0))
        self._called_at = self._waited = time.monotonic()
        reply = client.request(params=parameters)
        self._charge_delay()
        return reply

    def _charge_delay(self) -> None:
        """Deduct a delay. Prompt answers win a little back, so a long run survives a few lags."""
        late = time.monotonic() - self._waited - min(_HEALTHY_SECONDS, self._patience / 4)
        self._seconds_left = min(self._seconds_left - max(late, -0.1), self._patience)

    def _wait(self, seconds: float, cause: str | None = None) -> None:
        self._charge_delay()
        if seconds > self._seconds_left:
            raise self._giving_up(cause or f"{self._address} is busy, failing or slow")
        self._seconds_left -= seconds
        time.sleep(seconds)
        self._called_at = self._waited = time.monotonic()

    def _giving_up(self, cause: str) -> UnreachableError:
        return UnreachableError(f"{cause}. The next run goes on from here.")

    def _connect(self) -> net.Client:
        timeout = min(self._patience, _MAX_TIMEOUT)
        return net.Client(
            self._url,
            contact=self._contact,
            retries=net.RetryPolicy(
                server_error=(1, 5), busy=(5, 20), no_answer=(1,), timeout=timeout
            ),
            sleep=self._wait,
            reply_bytes=_REPLY_BYTES,
        )


class AnswerCache(Generic[_Answer]):
    """One kind of Wikidata's answers, which are stored until they may be out of date."""

    def __init__(self, key_values: KeyValueStore, kind: str, type: object) -> None:
        self._key_values, self._kind = key_values, f"wikidata.{kind}"
        self._decode = msgspec.json.Decoder(tuple[int, type]).decode  # type: ignore[valid-type]

    def get(self, keys: Iterable[str]) -> dict[str, _Answer]:
        asked = {storable(it): it for it in keys}
        dated = {
            key: self._decode(it) for key, it in self._key_values.get(self._kind, asked).items()
        }
        return {asked[key]: it for key, (at, it) in dated.items() if at > now() - _CACHE_SECONDS}

    def put(self, answers: Mapping[str, _Answer]) -> None:
        dated = {storable(key): msgspec.json.encode((now(), it)) for key, it in answers.items()}
        self._key_values.put(self._kind, dated)


class _FetchedItem(Struct, frozen=True):
    """An item as it is cached, with the id of its country, whose ISO code is looked up later."""

    item: WikidataItem
    country: str | None  # its id


_ItemOrMissing = _FetchedItem | Literal["missing"]


class Wikidata:
    """Looks names and ids up in Wikidata. Each answer is cached as it comes, even an empty one."""

    name = "Wikidata"

    def __init__(
        self, api: WikidataClient, key_values: KeyValueStore, languages: Iterable[str]
    ) -> None:
        self._api, self._key_values = api, key_values
        self._languages = sorted({*languages, "en"})

    def named(self, names: Sequence[NameInLanguage]) -> dict[NameInLanguage, list[Candidate]]:
        keys = {f"{language} {name}": (name, language) for name, language in names}
        hits = self._cached("names", list(keys), _Hits, lambda key: self._search(*keys[key]))
        items = self._items([id for each in hits.values() for id in each])
        return {keys[key]: _candidates(each, items) for key, each in hits.items()}

    def items(self, ids: Sequence[str]) -> dict[str, WikidataItem]:
        foreign = [it for it in ids if not ITEM_ID.fullmatch(it)]
        holders = self._cached("identifiers", foreign, list[str], self._items_with)
        own = {it: it for it in ids if it not in holders}
        own |= {asked: found[0] for asked, found in holders.items() if len(found) == 1}
        items = self._items(list(own.values()))
        return {asked: items[id] for asked, id in own.items() if id in items}

    def _cached(
        self, kind: str, keys: list[str], type: type[_Answer], ask: Callable[[str], _Answer]
    ) -> dict[str, _Answer]:
        answers: AnswerCache[_Answer] = AnswerCache(self._key_values, kind, type)
        kept = answers.get(keys)
        for key in keys:
            if key not in kept:
                kept[key] = ask(key)
                answers.put({key: kept[key]})
        return {key: kept[key] for key in keys}

    def _search(self, name: str, language: str) -> _Hits:
        """Return the items with just this name. The API matches prefixes, and `mul` and English."""
        reply = self._api.call(
            action="wbsearchentities", search=name, language=language, type="item", limit=str(_HITS)
        )
        matches = {hit["id"]: hit.get("match", {}) for hit in _part(reply, "search")}
        return {
            id: match.get("type") != "label"
            for id, match in matches.items()
            if ITEM_ID.fullmatch(id) and folded(match.get("text", "")) == name
        }

    def _items_with(self, statement: str) -> list[str]:
        reply = self._api.call(
            action="query", list="search", srsearch=f"haswbstatement:{statement}", srlimit="2"
        )
        titles = (hit["title"] for hit in _part(_part(reply, "query"), "search"))
        return [it for it in titles if ITEM_ID.fullmatch(it)]

    def _items(self, ids: Sequence[str]) -> dict[str, WikidataItem]:
        fetched = self._fetched(ids)
        places = {id: it.country for id, it in fetched.items() if it.country and it.item.point}
        countries = self._fetched(list(places.values()))
        items = {id: it.item for id, it in fetched.items()}
        for id, country in places.items():
            if country in countries and not items[id].country:
                items[id] = replace(items[id], country=countries[country].item.country)
        return items

    def _fetched(self, ids: Sequence[str]) -> dict[str, _FetchedItem]:
        kind = f"items.{'.'.join(self._languages)}"
        answers: AnswerCache[_ItemOrMissing | None] = AnswerCache(
            self._key_values, kind, _ItemOrMissing | None
        )
        # A stored None may stand for an id that was only cut from a reply, so it is asked again.
        kept = {id: it for id, it in answers.get(ids).items() if it}
        for part in chunks([id for id in dict.fromkeys(ids) if id not in kept], _IDS_AT_ONCE):
            while wanted := [id for id in part if id not in kept]:
                found = self._get(wanted)
                if found.keys().isdisjoint(wanted):
                    raise UnreachableError(f"Wikidata's answer lacks the item {wanted[0]}.")
                answers.put(found)
                kept |= found
        return {id: it for id, it in kept.items() if isinstance(it, _FetchedItem)}

    def _get(self, ids: list[str]) -> dict[str, _ItemOrMissing]:
        """Fetch items in one call. Wikidata leaves out those that would pass 12 MB.

        A deleted item is marked as missing, but an id that never existed fails the call.
        """
        try:
            reply = self._api.call(
                action="wbgetentities",
                ids="|".join(ids),
                props="labels|descriptions|claims|sitelinks",
                languages="|".join([*self._languages, ANY_LANGUAGE]),
            )
        except WikidataError as failure:
            if failure.code != "no-such-entity" or failure.id not in ids:
                raise
            return {failure.id: "missing"}
        found: dict[str, _ItemOrMissing] = {}
        for key, entity in _part(reply, "entities").items():
            asked = entity.get("redirects", {}).get("from", key)
            if "missing" in entity:
                found |= dict.fromkeys((asked, key), "missing")
            else:
                fetched = _FetchedItem(read_item(entity, self._languages), _country_of(entity))
                found |= dict.fromkeys((asked, key, entity["id"]), fetched)
        return found


def _part(reply: dict[str, Any], name: str) -> Any:
    """Return a part of a reply, or raise: a reply that lacks it must not be cached as a miss."""
    if name not in reply:
        raise UnreachableError(f'Wikidata\'s answer lacks "{name}". Check the setting "url".')
    return reply[name]


def _candidates(hits: _Hits, items: dict[str, WikidataItem]) -> list[Candidate]:
    by_own_id: dict[str, Candidate] = {}  # two hits may have been merged since
    for id, is_alias in hits.items():
        if item := items.get(id):
            weight = ((item.sitelinks or 0) + 0.5) * (_ALIAS_SHARE if is_alias else 1)
            by_own_id.setdefault(item.id, Candidate(item, weight))
    return list(by_own_id.values())


def read_item(entity: _Json, languages: list[str]) -> WikidataItem:
    """Read an item from Wikidata's JSON."""
    kinds = set(_ids(entity, _INSTANCE_OF))
    point = next(filter(None, map(_point, _values(entity, _COORDINATES))), None)
    type = _type(entity, kinds, point)
    sites = entity.get("sitelinks") or {}  # PHP writes an empty object as a list
    is_class = type == "MISC" and bool(kinds & _NAMES or _values(entity, _SUBCLASS_OF))
    return WikidataItem(
        entity["id"],
        labels=_terms(entity, "labels"),
        descriptions=_terms(entity, "descriptions"),
        articles={it: sites[f"{it}wiki"]["title"] for it in languages if f"{it}wiki" in sites},
        image=next(iter(_values(entity, _IMAGE)), None),
        type=type,
        is_class=is_class or bool(kinds & _WIKI_PAGES),
        point=point if type == "LOC" else None,
        country=next(iter(_values(entity, _COUNTRY_CODE)), None),
        born=min(filter(None, map(_year, _values(entity, _BORN))), default=None),
        sitelinks=0 if kinds & _WIKI_PAGES else len(sites),
    )


def _country_of(entity: _Json) -> str | None:
    """Return the id of the country that an item lies in, if there is just one."""
    countries = _ids(entity, _COUNTRY)
    return countries[0] if len(countries) == 1 else None


def _type(entity: _Json, kinds: set[str], point: str | None) -> EntityType:
    if _HUMAN in kinds or any(_values(entity, it) for it in _OF_PERSONS):
        return "PER"
    if point:
        return "LOC"
    return "ORG" if any(_values(entity, it) for it in _OF_ORGANISATIONS) else "MISC"


def _terms(entity: _Json, kind: str) -> dict[str, str]:
    return {code: term["value"] for code, term in (entity.get(kind) or {}).items()}


def _values(entity: _Json, property: str) -> list[Any]:
    """Return a property's values of the best rank. A statement of "unknown value" gives none."""
    statements = (entity.get("claims") or {}).get(property, [])
    for rank in ("preferred", "normal"):
        if snaks := [it["mainsnak"] for it in statements if it.get("rank") == rank]:
            return [it["datavalue"]["value"] for it in snaks if "datavalue" in it]
    return []


def _ids(entity: _Json, property: str) -> list[str]:
    return [it.get("id") or f"Q{it['numeric-id']}" for it in _values(entity, property)]


def _point(value: _Json) -> str | None:
    is_on_earth = str(value.get("globe") or _EARTH).endswith(_EARTH)
    return as_point(value["longitude"], value["latitude"]) if is_on_earth else None


def _year(value: _Json) -> int | None:
    """Return a date's year, or None if it is only known to a century."""
    found = re.match(r"[-+]\d+", value["time"])
    return int(found[0]) if found and value.get("precision", 9) >= 8 else None
