"""Drafting a mapping for data that has no preset: a key, a rule for each field, and the roles."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from regesta.inspect.source_fields import child_selector
from regesta.inspect.stats import FormatStats
from regesta.model.schema import Role
from regesta.model.visibility import INTERNAL_NOTES
from regesta.project import toml_text
from regesta.scaffold import keywords
from regesta.scaffold.fields import LINK, FieldInfo, is_ead
from regesta.scaffold.keys import KeyChoice
from regesta.scaffold.roles import DerivedField, derive_fields, find_facets, find_images, find_title
from regesta.scaffold.schema_draft import SchemaDraft, SchemaEntries, SchemaEntry
from regesta.scaffold.source import FoundSource

_RESERVED_NAMES = ("id", "record_id", "fullrecord")
_SHOWN_ROLES: tuple[Role, ...] = ("image", "years", "point")
_PHP_ARRAY = re.compile(r"a:\d+:\{")
_INTERNAL_ELEMENTS = './/*[contains(@audience, "ntern") or contains(@audience, "NTERN")]'
_MAX_NAME_STEPS = 3  # steps of an XML path


class Guesses(Struct):
    """The guessed roles and visibility of the source fields, which are named by their selectors."""

    roles: dict[Role, list[str]] = {}
    public: list[str] = []
    private: dict[str, str] = {}  # with what each seems to hold; empty if that is not known
    notes: list[str] = []


class MappingDraft:
    """The drafted mapping of one source, with its TOML in `text` and its guesses in `guesses`.

    Making a draft adds its fields to the project's `schema`.
    """

    def __init__(
        self,
        found: FoundSource,
        stats: FormatStats,
        fields: Sequence[FieldInfo],
        key: KeyChoice,
        schema: SchemaDraft,
    ) -> None:
        self._found, self._stats, self._key, self._schema = found, stats, key, schema
        self._fields = fields
        self._parents = {tuple(it.steps[:end]) for it in fields for end in range(len(it.steps))}
        self._is_ead = is_ead(found.format, fields)
        self._derived = list(derive_fields(fields, self._is_ead))
        self._names = {*_RESERVED_NAMES}
        self.guesses = Guesses()
        self._roles: dict[str, Role] = {}
        self._made_from: dict[str, str] = {}  # by selector, the public field derived from it
        self._assign_roles()
        self.text = "\n".join(self._lines()) + "\n"
        has_point = any(each.name for each in self._derived)
        if keywords.FIND_SPOT in self.guesses.private.values() and not has_point:
            self.guesses.notes.append(
                "Find spots are private. To show one, give its field public = true under"
                " [schema.fields]."
            )

    def _assign_roles(self) -> None:
        used = {field.selector for each in self._derived for field in each.fields}
        free = [each for each in self._fields if each.selector not in used and self._can_list(each)]
        title = find_title(free)
        found: dict[Role, Sequence[FieldInfo]] = {
            "title": [title] if title else [],
            "facet": find_facets([each for each in free if each is not title]),
            "image": find_images(free),
        }
        self._roles = {field.selector: role for role, fields in found.items() for field in fields}
        found |= {
            it.role: it.fields for it in self._derived if it.is_public or it.role == "visible"
        }
        self.guesses.roles = {
            role: [field.selector for field in fields] for role, fields in found.items() if fields
        }

    def _lines(self) -> Iterator[str]:
        yield from toml_text.comment(
            f"Drafted by `regesta init` for the source {self._found.name}."
            " `regesta plan` shows what an edit would change."
        )
        yield from (f'format = "{self._found.format}"', "", "[fields]")
        yield from self._id_rules()
        derived = [line for each in self._derived for line in self._derived_rules(each)]
        if self._is_ead:
            derived += self._internal_notes()
        yield ""
        yield from self._xml_rules() if self._found.format == "xml" else self._data_rules()
        if self._stats.nested:
            yield f"""{self._claim("parent", {})} = 'meta("parent") | first'"""
        if self._found.is_sample or self._stats.has_more_fields:
            yield from ("", "# The whole record, since it may have fields that init has not seen.")
            yield (
                "fullrecord = 'raw() | first'"
                if self._found.format == "xml"
                else "fullrecord = '.'"
            )
        yield from derived

    def _id_rules(self) -> Iterator[str]:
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

    def _derived_rules(self, derived: DerivedField) -> Iterator[str]:
        entry = SchemaEntry(derived.role, derived.is_public)
        name = self._claim(derived.name or derived.role, {"": entry})
        if derived.is_public:
            self._made_from |= {field.selector: name for field in derived.fields}
        if derived.name:
            self.guesses.notes.append(
                f"Find spots are private. For the map to show them, set public = true for {name}"
                " under [schema.fields]."
            )
        yield from ("", *toml_text.comment(derived.meaning))
        yield from (f"{name}{key} = {value}" for key, value in derived.rule.items())

    def _internal_notes(self) -> Iterator[str]:
        self.guesses.notes.append(
            'What has audience="internal", and all below it, is kept from visitors, in later'
            " deliveries too."
        )
        yield from ("", "# The rules above see no internal element. Keep this field private.")
        links = f'{_INTERNAL_ELEMENTS}/descendant-or-self::*/@*[local-name() = "href"]'
        yield f"{self._claim(INTERNAL_NOTES, {})} = ['{_INTERNAL_ELEMENTS}', '{links}']"

    def _data_rules(self) -> Iterator[str]:
        """Yield a rule for each outermost key, which keeps nested values together."""
        by_key: dict[str, list[FieldInfo]] = defaultdict(list)
        for field in self._fields:
            by_key[field.steps[0]].append(field)
        for key, fields in by_key.items():
            selector = child_selector("", key)
            if selector == self._key.selector == "id" and len(fields) == 1:
                continue  # it is the record_id
            entries = {
                "".join(f".{it}" for it in c.steps[1:]): e for c in fields if (e := self._entry(c))
            }
            is_list = key in self._stats.lists
            chain = selector if is_list else f"{selector} | first"
            if len(fields[0].steps) == 1 and any(
                _PHP_ARRAY.match(it) for it, _ in fields[0].sample
            ):
                chain = f'{selector} | from_php(invalid="keep")'
            yield self._rule(key, chain, fields, entries)

    def _xml_rules(self) -> Iterator[str]:
        """Yield a rule for each path, named by as many of its last steps as make it unique."""
        kept = [each for each in self._fields if each.sample or not self._has_children(each)]
        ends = defaultdict(list)
        for field in kept:
            for length in range(1, _MAX_NAME_STEPS + 1):
                ends[length, *field.steps[-length:]].append(field)
        for field in kept:
            if field.selector == self._key.selector and field.steps == ["id"]:
                continue
            lengths = range(1 + field.is_nested_attribute, _MAX_NAME_STEPS)
            length = next(
                (n for n in lengths if len(ends[n, *field.steps[-n:]]) == 1), _MAX_NAME_STEPS
            )
            entries = {"": entry} if (entry := self._entry(field)) else {}
            yield self._rule("_".join(field.steps[-length:]), field.selector, [field], entries)

    def _rule(
        self, preferred: str, chain: str, fields: Sequence[FieldInfo], entries: SchemaEntries
    ) -> str:
        target = self._claim(preferred, entries)
        for field in fields:
            path = (
                "" if self._found.format == "xml" else "".join(f".{it}" for it in field.steps[1:])
            )
            if (derived := self._made_from.get(field.selector)) and path in entries:
                self._schema.made_from[derived].append(target + path)
        name, written = toml_text.key(target), toml_text.chain(chain)
        if any(field.stats.has_repeats for field in fields) and not chain.endswith("| first"):
            return f"{name} = {{ from = {written}, repeats = true }}"
        return f"{name} = {written}"

    def _claim(self, preferred: str, entries: SchemaEntries) -> str:
        name = "_".join(re.findall(r"[^\W_]+", preferred)) or "text"
        name = f"original_{name}" if name in _RESERVED_NAMES else name
        return self._schema.claim(name, entries, self._found.name, self._names)

    def _entry(self, field: FieldInfo) -> SchemaEntry | None:
        """Return a field's entry in the schema, or None for a private field of plain text.

        Only what is known to be harmless is public.
        """
        if not field.sample:
            return None
        role = self._roles.get(field.selector)
        is_title = role == "title" and field.has(keywords.TITLE | keywords.NAME)
        is_shown = any(field.selector in self.guesses.roles.get(it, ()) for it in _SHOWN_ROLES)
        is_harmless = field.is_descriptive or is_title or is_shown
        is_public = is_harmless and not field.sensitive_kind and self._can_list(field)
        if is_public:
            self.guesses.public.append(field.selector)
        elif field.selector != self._key.selector or field.sensitive_kind:
            self.guesses.private[field.selector] = field.sensitive_kind or ""
        if role or is_public:
            return SchemaEntry(role or (None if field.is_mostly(LINK) else "text"), is_public)
        return None

    def _can_list(self, field: FieldInfo) -> bool:
        """Return whether the schema can have an entry for this field alone.

        A path in the schema has no quoting, and its entry applies to all that is nested below it.
        """
        if self._found.format == "xml":
            return True
        is_plain = all(step and not {".", "*"} & set(step) for step in field.steps[1:])
        return is_plain and not self._has_children(field)

    def _has_children(self, field: FieldInfo) -> bool:
        return tuple(field.steps) in self._parents
