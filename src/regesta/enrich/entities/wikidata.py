"""Wikidata as an authority. Each answer goes on the shelf as it comes, the empty ones too."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from regesta.enrich.entities.answers import Answers
from regesta.enrich.entities.api import Api, Refusal
from regesta.enrich.entities.items import ANY_LANGUAGE, Candidate, Item, Wanted, folded
from regesta.enrich.entities.statements import country_of, read_item
from regesta.enrich.entities.values import ITEM_ID
from regesta.errors import UnreachableError
from regesta.store.shelf import Shelf
from regesta.store.transaction import chunks

_IDS_AT_ONCE = 50
_HITS = 12  # exact matches come first, the best known of them on top
_ALIAS_SHARE = 0.5

_Answer = TypeVar("_Answer")
_Hits = dict[str, bool]  # by id, whether the name is only an alias


class _Fetched(Struct, frozen=True):
    item: Item
    country: str | None  # its id


_Entity = _Fetched | Literal["missing"]


class Wikidata:
    name = "Wikidata"

    def __init__(self, api: Api, shelf: Shelf, languages: Iterable[str]) -> None:
        self._api, self._shelf = api, shelf
        self._languages = sorted({*languages, "en"})

    def named(self, names: Sequence[Wanted]) -> dict[Wanted, list[Candidate]]:
        keys = {f"{language} {name}": (name, language) for name, language in names}
        hits = self._kept("names", list(keys), _Hits, lambda key: self._search(*keys[key]))
        items = self._items([id for each in hits.values() for id in each])
        return {keys[key]: _candidates(each, items) for key, each in hits.items()}

    def items(self, ids: Sequence[str]) -> dict[str, Item]:
        foreign = [it for it in ids if not ITEM_ID.fullmatch(it)]
        holders = self._kept("identifiers", foreign, list[str], self._holders)
        own = {it: it for it in ids if it not in holders}
        own |= {asked: found[0] for asked, found in holders.items() if len(found) == 1}
        items = self._items(list(own.values()))
        return {asked: items[id] for asked, id in own.items() if id in items}

    def _kept(
        self, kind: str, keys: list[str], type: type[_Answer], ask: Callable[[str], _Answer]
    ) -> dict[str, _Answer]:
        answers: Answers[_Answer] = Answers(self._shelf, kind, type)
        kept = answers.get(keys)
        for key in keys:
            if key not in kept:
                kept[key] = ask(key)
                answers.put({key: kept[key]})
        return {key: kept[key] for key in keys}

    def _search(self, name: str, language: str) -> _Hits:
        """The search is by prefix, and falls back on `mul` and English."""
        reply = self._api.call(
            action="wbsearchentities", search=name, language=language, type="item", limit=str(_HITS)
        )
        matches = {hit["id"]: hit.get("match", {}) for hit in _part(reply, "search")}
        return {
            id: match.get("type") != "label"
            for id, match in matches.items()
            if ITEM_ID.fullmatch(id) and folded(match.get("text", "")) == name
        }

    def _holders(self, statement: str) -> list[str]:
        reply = self._api.call(
            action="query", list="search", srsearch=f"haswbstatement:{statement}", srlimit="2"
        )
        titles = (hit["title"] for hit in _part(_part(reply, "query"), "search"))
        return [it for it in titles if ITEM_ID.fullmatch(it)]

    def _items(self, ids: Sequence[str]) -> dict[str, Item]:
        fetched = self._fetched(ids)
        places = {id: it.country for id, it in fetched.items() if it.country and it.item.point}
        countries = self._fetched(list(places.values()))
        items = {id: it.item for id, it in fetched.items()}
        for id, country in places.items():
            if country in countries and not items[id].country:
                items[id] = replace(items[id], country=countries[country].item.country)
        return items

    def _fetched(self, ids: Sequence[str]) -> dict[str, _Fetched]:
        kind = f"items.{'.'.join(self._languages)}"
        answers: Answers[_Entity | None] = Answers(self._shelf, kind, _Entity | None)
        # A stored None may stand for an id that was only cut from a reply, so it is asked again.
        kept = {id: it for id, it in answers.get(ids).items() if it}
        for part in chunks([id for id in dict.fromkeys(ids) if id not in kept], _IDS_AT_ONCE):
            while wanted := [id for id in part if id not in kept]:
                found = self._get(wanted)
                if found.keys().isdisjoint(wanted):
                    raise UnreachableError(f"Wikidata's answer lacks the item {wanted[0]}.")
                answers.put(found)
                kept |= found
        return {id: it for id, it in kept.items() if isinstance(it, _Fetched)}

    def _get(self, ids: list[str]) -> dict[str, _Entity]:
        """What one call says of the ids. Wikidata leaves out those that would pass 12 MB.

        A deleted item is marked as missing, but an id that never existed fails the call.
        """
        try:
            reply = self._api.call(
                action="wbgetentities",
                ids="|".join(ids),
                props="labels|descriptions|claims|sitelinks",
                languages="|".join([*self._languages, ANY_LANGUAGE]),
            )
        except Refusal as refusal:
            if refusal.code != "no-such-entity" or refusal.id not in ids:
                raise
            return {refusal.id: "missing"}
        found: dict[str, _Entity] = {}
        for key, entity in _part(reply, "entities").items():
            asked = entity.get("redirects", {}).get("from", key)
            if "missing" in entity:
                found |= dict.fromkeys((asked, key), "missing")
            else:
                fetched = _Fetched(read_item(entity, self._languages), country_of(entity))
                found |= dict.fromkeys((asked, key, entity["id"]), fetched)
        return found


def _part(reply: dict[str, Any], name: str) -> Any:
    """A reply without it must not be kept as a miss."""
    if name not in reply:
        raise UnreachableError(f'Wikidata\'s answer lacks "{name}". Check the setting "url".')
    return reply[name]


def _candidates(hits: _Hits, items: dict[str, Item]) -> list[Candidate]:
    by_own_id: dict[str, Candidate] = {}  # two hits may have been merged since
    for id, is_alias in hits.items():
        if item := items.get(id):
            weight = ((item.renown or 0) + 0.5) * (_ALIAS_SHARE if is_alias else 1)
            by_own_id.setdefault(item.id, Candidate(item, weight))
    return list(by_own_id.values())
