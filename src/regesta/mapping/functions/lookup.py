"""Lookups: translating values by a table."""

from regesta.mapping.step import step
from regesta.mapping.tables import Table


@step
def lookup(
    value: str,
    table: Table,
    default: str | None = None,
    keep: bool = False,
    column: str | None = None,
) -> str | list[str] | None:
    """Translate by a table. A miss is counted, then dropped, kept or replaced by the default.

    `column` takes the values from that column of a table's file, by its name or its number.

    Example: ["IMAGE", "3D"] | lookup("types") -> ["Photograph"]
    Example: ["IMAGE", "3D"] | lookup("types", default="Other") -> ["Photograph", "Other"]
    Example: ["IMAGE", "3D"] | lookup("types", keep=true) -> ["Photograph", "3D"]
    """
    found = table.entries.get(value)
    if found is not None:
        return found
    table.misses[table.name, value] += 1
    return value if keep else default
