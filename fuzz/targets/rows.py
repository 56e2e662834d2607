"""The compiled steps for a table's rows agree with `csv` and `json`, and survive damaged cells."""

import csv
import json

from fuzz.mutation import mutated
from regesta.formats.table.compiled import cells_as_object, line_as_cells
from regesta.model.document import to_json

PIECES = [*'a ,,,"\\\t\0é𠮷', '""', '","', "\\" * 40]
NAMES = ["id", "a long name" * 9, "b"]
KEYS = tuple(b",%s:" % to_json(name) for name in NAMES)


def trials(rng):
    line = mutated(rng, 'a1,"Rope, ""tar""",C:\\maps', PIECES) + rng.choice(["", "\r\n"])
    data = line_as_cells(line, ord(","), len(NAMES), True, {""})
    if data is None:
        yield "left to Python"
        return
    cells = next(csv.reader([line], strict=True))
    assert data == to_json(cells), line
    document, identifier = cells_as_object(data, KEYS, 0, bytes)
    assert json.loads(document) == {k: v for k, v in zip(NAMES, cells, strict=True) if v}, line
    assert json.loads(identifier) == cells[0], line
    damaged = mutated(rng, data.decode(), PIECES).encode()
    cells_as_object(damaged, KEYS, 0, lambda cell: cell * rng.randrange(9))
    yield "read"
