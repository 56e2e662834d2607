"""Spatial search in tantivy, which has no type for points.

A point is indexed as its coordinates, for searches in a box, and as its grid cell on each level,
for heatmaps.
"""

from collections.abc import Iterator, Sequence

import tantivy
from tantivy import FieldType, Occur
from tantivy import Query as Clause

from regesta.model.document import Fields
from regesta.model.geography import LEVELS, Box, Grid, Point, cell_numbers, column_of, row_of

CELLS = {level: f"cell_{level}" for level in LEVELS}

_INDEXED_LEVELS = (6, 9, 12, 15)  # grid levels whose cells are searchable, not only countable
_BITS = 26  # of each coordinate in a strip, for a precision of 60 cm


def add_fields(builder: tantivy.SchemaBuilder) -> None:
    for level, name in CELLS.items():
        builder.add_unsigned_field(name, fast=True, indexed=level in _INDEXED_LEVELS)
    for name in ("x", "y"):
        builder.add_float_field(name, fast=True)
    builder.add_boolean_field("is_scattered", indexed=True)
    builder.add_unsigned_field("strip", indexed=True)


def fields_of(points: Sequence[Point]) -> Fields:
    """Return the index fields for a document's points.

    With ranges on x and y alone, two points that each fit one range would pass for a point in the
    box. So each point of a document with several ("scattered") is also indexed in strips, which run
    from north to south and come in every width.
    """
    fields: Fields = dict(zip(CELLS.values(), cell_numbers(points), strict=True))
    fields["x"], fields["y"] = zip(*points, strict=True)
    if len(points) > 1:
        places = [_grid_position(*point) for point in points]
        fields["is_scattered"] = True
        fields["strip"] = {_strip(n, x, y) for x, y in places for n in range(0, _BITS, 2)}
    return fields


def near(schema: tantivy.Schema, grid: Grid) -> Clause | None:
    """Match all documents with a point in the grid, and some more.

    Return None for a grid so coarse that the whole world has few cells.
    """
    if not (level := max((it for it in _INDEXED_LEVELS if it <= grid.level - 2), default=0)):
        return None
    shift = grid.level - level
    columns = range(grid.left >> shift, (grid.left + grid.columns - 1 >> shift) + 1)
    rows = range(grid.bottom >> shift, (grid.bottom + grid.rows - 1 >> shift) + 1)
    cells = [row << level | column % 2**level for row in rows for column in columns]
    return Clause.term_set_query(schema, CELLS[level], cells)


def within(schema: tantivy.Schema, box: Box, searcher: tantivy.Searcher) -> Clause:
    """Match the documents with a point in the box."""
    ranges = [_range(schema, "x", it.west, it.east) for it in box.halves()]
    roughly = _any(ranges).and_must_match(_range(schema, "y", box.south, box.north))
    if not searcher.doc_freq("is_scattered", True):
        return roughly
    scattered = Clause.term_query(schema, "is_scattered", True, "basic")
    strips = [
        Clause.range_query(schema, "strip", FieldType.Unsigned, *ends, use_inverted_index=True)
        for half in box.halves()
        for ends in _strips(half)
    ]
    return _any([roughly.and_must_not_match(scattered), *strips])


def _strips(box: Box) -> Iterator[tuple[int, int]]:
    """Yield the fewest ranges of strip values that make up a box."""
    (x, south), (east, north) = (
        _grid_position(box.west, box.south),
        _grid_position(box.east, box.north),
    )
    while x <= east:
        widest = max(n for n in range(0, _BITS, 2) if x % 2**n == 0 and x + 2**n <= east + 1)
        yield _strip(widest, x, south), _strip(widest, x, north)
        x += 2**widest


def _grid_position(x: float, y: float) -> tuple[int, int]:
    return column_of(x, 2**_BITS), row_of(y, 2**_BITS)


def _strip(width_bits: int, x: int, y: int) -> int:
    return (width_bits << _BITS | x >> width_bits) << _BITS | y


def _range(schema: tantivy.Schema, name: str, least: float, most: float) -> Clause:
    return Clause.range_query(schema, name, FieldType.Float, float(least), float(most))


def _any(clauses: list[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])
