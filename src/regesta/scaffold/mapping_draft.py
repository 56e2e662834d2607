"""A mapping for data with no preset: a rule for every field, a key, and what the roles need."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from regesta.inspect.source_fields import below
from regesta.inspect.tally import Tally
from regesta.model.disclosure import INTERNAL_NOTES
from regesta.model.schema import Role
from regesta.project import toml_text
from regesta.scaffold import vocabulary
from regesta.scaffold.clues import LINK, Clue, is_ead
from regesta.scaffold.derived import Derived, derive
from regesta.scaffold.found import Found
from regesta.scaffold.keys import Key
from regesta.scaffold.roles import find_facets, find_images, find_title
from regesta.scaffold.schema_draft import Entries, Entry, SchemaDraft

_OWN_NAMES = ("id", "record_id", "fullrecord")
_SHOWN_ROLES: tuple[Role, ...] = ("image", "years", "point")
_PHP_ARRAY = re.compile(r"a:\d+:\{")
_MARKED = './/*[contains(@audience, "ntern") or contains(@audience, "NTERN")]'
_LONGEST_NAME = 3  # steps of an XML path


class Judgement(Struct):
    """By the source fields' selectors."""

    roles: dict[Role, list[str]] = {}
    public: list[str] = []
    private: dict[str, str] = {}  # with what each seems to hold; empty if that is not known
    notes: list[str] = []


class MappingDraft:
    def __init__(
        self, found: Found, tally: Tally, clues: Sequence[Clue], key: Key, schema: SchemaDraft
    ) -> None:
        self._found, self._tally, self._key, self._schema = found, tally, key, schema
        self._clues = clues
        self._parents = {tuple(it.steps[:end]) for it in clues for end in range(len(it.steps))}
        self._is_ead = is_ead(found.format, clues)
        self._derived = list(derive(clues, self._is_ead))
        self._names = {*_OWN_NAMES}
        self.judgement = Judgement()
        self._roles: dict[str, Role] = {}
        self._made_from: dict[str, str] = {}  # by selector, the public field derived from it
        self._assign_roles()
        self.text = "\n".join(self._lines()) + "\n"
        has_point = any(each.name for each in self._derived)
        if vocabulary.FIND_SPOT in self.judgement.private.values() and not has_point:
            self.judgement.notes.append(
                "Find spots are private. To show one, give its field public = true under"
                " [schema.fields]."
            )

    def _assign_roles(self) -> None:
        spent = {clue.selector for each in self._derived for clue in each.clues}
        free = [each for each in self._clues if each.selector not in spent and self._can_list(each)]
        title = find_title(free)
        found: dict[Role, Sequence[Clue]] = {
            "title": [title] if title else [],
            "facet": find_facets([each for each in free if each is not title]),
            "image": find_images(free),
        }
        self._roles = {clue.selector: role for role, clues in found.items() for clue in clues}
        found |= {it.role: it.clues for it in self._derived if it.is_public or it.role == "visible"}
        self.judgement.roles = {
            role: [clue.selector for clue in clues] for role, clues in found.items() if clues
        }

    def _lines(self) -> Iterator[str]:
        yield from toml_text.comment(
            f"Drafted by `regesta init` for the source {self._found.name}."
            " `regesta plan` shows what an edit would change."
        )
        yield from (f'format = "{self._found.format}"', "", "[fields]")
        yield from self._identity()
        derived = [line for each in self._derived for line in self._derivation(each)]
        if self._is_ead:
            derived += self._internal_notes()
        yield ""
        yield from self._xml_rules() if self._found.format == "xml" else self._data_rules()
        if self._tally.nested:
            yield f"""{self._claim("parent", {})} = 'meta("parent") | first'"""
        if self._found.is_sample or self._tally.has_more_fields:
            yield from ("", "# The whole record, since it may have fields that init has not seen.")
            yield (
                "fullrecord = 'raw() | first'"
                if self._found.format == "xml"
                else "fullrecord = '.'"
            )
        yield from derived

    def _identity(self) -> Iterator[str]:
        key, name = self._key, self._found.name
        what = (
            f"`{key.selector}`"
            if key.selector
            else "a digest of the record, which has no id of its own"
        )
        yield from toml_text.comment(
            f"The key is {what}. To change this rule is to change every id."
        )
        chains = [toml_text.chain(f'{each} | prefix("{name}-")') for each in key.chains]
        yield f"id = {chains[0]}" if len(chains) == 1 else f"id = [{', '.join(chains)}]"
        if key.selector:
            yield f"record_id = {toml_text.chain(f'{key.selector} | text | first')}"

    def _derivation(self, derived: Derived) -> Iterator[str]:
        entry = Entry(derived.role, derived.is_public)
        name = self._claim(derived.name or derived.role, {"": entry})
        if derived.is_public:
            self._made_from |= {clue.selector: name for clue in derived.clues}
        if derived.name:
            self.judgement.notes.append(
                f"Find spots are private. For the map to show them, set public = true for {name}"
                " under [schema.fields]."
            )
        yield from ("", *toml_text.comment(derived.meaning))
        yield from (f"{name}{key} = {value}" for key, value in derived.rule.items())

    def _internal_notes(self) -> Iterator[str]:
        self.judgement.notes.append(
            'What has audience="internal", and all below it, is kept from visitors, in later'
            " deliveries too."
        )
        yield from ("", "# The rules above see no internal element. Keep this field private.")
        links = f'{_MARKED}/descendant-or-self::*/@*[local-name() = "href"]'
        yield f"{self._claim(INTERNAL_NOTES, {})} = ['{_MARKED}', '{links}']"

    def _data_rules(self) -> Iterator[str]:
        """Each outermost key keeps its value whole, so that what is nested stays together."""
        by_key: dict[str, list[Clue]] = defaultdict(list)
        for clue in self._clues:
            by_key[clue.steps[0]].append(clue)
        for key, clues in by_key.items():
            selector = below("", key)
            if selector == self._key.selector == "id" and len(clues) == 1:
                continue  # it is the record_id
            entries = {
                "".join(f".{it}" for it in c.steps[1:]): e for c in clues if (e := self._entry(c))
            }
            is_list = key in self._tally.lists
            chain = selector if is_list else f"{selector} | first"
            if len(clues[0].steps) == 1 and any(_PHP_ARRAY.match(it) for it, _ in clues[0].sample):
                chain = f'{selector} | from_php(invalid="keep")'
            yield self._rule(key, chain, clues, entries)

    def _xml_rules(self) -> Iterator[str]:
        """A field is called by as much of the end of its path as tells it from the others."""
        kept = [each for each in self._clues if each.sample or not self._has_members(each)]
        ends = defaultdict(list)
        for clue in kept:
            for length in range(1, _LONGEST_NAME + 1):
                ends[length, *clue.steps[-length:]].append(clue)
        for clue in kept:
            if clue.selector == self._key.selector and clue.steps == ["id"]:
                continue
            lengths = range(1 + clue.is_nested_attribute, _LONGEST_NAME)
            length = next(
                (n for n in lengths if len(ends[n, *clue.steps[-n:]]) == 1), _LONGEST_NAME
            )
            entries = {"": entry} if (entry := self._entry(clue)) else {}
            yield self._rule("_".join(clue.steps[-length:]), clue.selector, [clue], entries)

    def _rule(self, wish: str, chain: str, clues: Sequence[Clue], entries: Entries) -> str:
        field = self._claim(wish, entries)
        for clue in clues:
            path = "" if self._found.format == "xml" else "".join(f".{it}" for it in clue.steps[1:])
            if (derived := self._made_from.get(clue.selector)) and path in entries:
                self._schema.made_from[derived].append(field + path)
        name, written = toml_text.key(field), toml_text.chain(chain)
        if any(clue.tally.has_repeats for clue in clues) and not chain.endswith("| first"):
            return f"{name} = {{ from = {written}, repeats = true }}"
        return f"{name} = {written}"

    def _claim(self, wish: str, entries: Entries) -> str:
        name = "_".join(re.findall(r"[^\W_]+", wish)) or "text"
        name = f"original_{name}" if name in _OWN_NAMES else name
        return self._schema.claim(name, entries, self._found.name, self._names)

    def _entry(self, clue: Clue) -> Entry | None:
        """Only what is known to be harmless is public. None is a private field of plain text."""
        if not clue.sample:
            return None
        role = self._roles.get(clue.selector)
        is_title = role == "title" and clue.has(vocabulary.TITLE | vocabulary.NAME)
        is_shown = any(clue.selector in self.judgement.roles.get(it, ()) for it in _SHOWN_ROLES)
        is_harmless = clue.is_descriptive or is_title or is_shown
        is_public = is_harmless and not clue.secret and self._can_list(clue)
        if is_public:
            self.judgement.public.append(clue.selector)
        elif clue.selector != self._key.selector or clue.secret:
            self.judgement.private[clue.selector] = clue.secret or ""
        if role or is_public:
            return Entry(role or (None if clue.is_mostly(LINK) else "text"), is_public)
        return None

    def _can_list(self, clue: Clue) -> bool:
        """A schema's path has no quoting, and what it says holds for all that is nested there."""
        if self._found.format == "xml":
            return True
        is_plain = all(step and not {".", "*"} & set(step) for step in clue.steps[1:])
        return is_plain and not self._has_members(clue)

    def _has_members(self, clue: Clue) -> bool:
        return tuple(clue.steps) in self._parents
