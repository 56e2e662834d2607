"""Drafting the `[schema]` that all of a project's sources share."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count

from msgspec import Struct

from regesta.inspect.names import unique_name
from regesta.model.schema import Role
from regesta.model.schema_loader import load_schema
from regesta.project import toml_text


class SchemaEntry(Struct, frozen=True):
    """A field's role and visibility in the drafted schema."""

    role: Role | None  # None for a field that is not searched
    public: bool


SchemaEntries = dict[
    str, SchemaEntry
]  # by the path below a field, such as ".name"; "" is the field itself


class SchemaDraft:
    """The schema of a new project, which collects the fields of all drafted mappings."""

    def __init__(self, base: str | None) -> None:
        self._base_name = base
        self._base = load_schema(base) if base else None
        self._fields: dict[str, SchemaEntries] = {}
        self.made_from: dict[str, list[str]] = defaultdict(list)  # by the derived field's name
        self._flags: dict[str, set[str]] = {}  # the fields that hide records, with their sources

    def claim(self, preferred: str, entries: SchemaEntries, source: str, taken: set[str]) -> str:
        """Add a field and return its name, which is also added to `taken`, its source's names.

        Sources share a name only if they agree on its entries. Otherwise one source's public
        "author" would make another's column of e-mail addresses public.
        """
        numbered = (
            f"own_{preferred}_{number}" for number in count(1)
        )  # past any pattern of the base
        names = chain([unique_name(preferred, taken), f"{source}_{preferred}"], numbered)
        name = next(each for each in names if each not in taken and self._agrees(each, entries))
        taken.add(name)
        if any(entry.role == "visible" for entry in entries.values()):
            self._flags.setdefault(name, set()).add(source)
        if not self._is_in_base(name):
            self._fields[name] = entries
        return name

    def flags_missing_in(self, source: str) -> list[str]:
        """Return the visibility flags that other sources set, and this one does not."""
        return [name for name, sources in self._flags.items() if source not in sources]

    def lines(self) -> Iterator[str]:
        """Yield the schema's lines for the project file."""
        listed = {
            name + path: it for name, each in self._fields.items() for path, it in each.items()
        }
        if self._base_name and (listed or self._base_name != "finc"):
            yield from ("", "[schema]", f'extends = "{self._base_name}"', "open = true")
        if listed:
            yield ""
            yield from toml_text.comment(
                "What each field is for, and what visitors may see. These are guesses. A field that"
                " is not listed is kept and searched, but stays private."
            )
            yield "[schema.fields]"
        for path, entry in listed.items():
            table: dict[str, object] = {} if entry.role == "text" else {"role": entry.role or []}
            table |= {"public": True} if entry.public else {}
            table |= {"made_from": self.made_from[path]} if path in self.made_from else {}
            yield f"{toml_text.key(path)} = {toml_text.value(table)}"

    def _is_in_base(self, name: str) -> bool:
        fields = self._base.fields if self._base else ()
        is_parent = any(field.name.startswith(f"{name}.") for field in fields)
        return is_parent or bool(self._base and self._base.field(name))

    def _agrees(self, name: str, entries: SchemaEntries) -> bool:
        if not self._is_in_base(name):
            return self._fields.get(name, entries) == entries
        field, entry = self._base and self._base.field(name), entries.get("")
        if not (field and entry) or len(entries) > 1 or field.type == "object":
            return False
        return field.public == entry.public and entry.role in (None, "text", *field.roles)
