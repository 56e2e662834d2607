"""Damage to ISO 2709 costs no other record, and what needs no repair is read as pymarc reads it."""

import logging
import warnings

import pymarc

from fuzz.mutation import mutated
from fuzz.records import real
from regesta.model.record import Parsed
from support.marc import iso2709, lines, read
from support.marc_samples import DAMAGE, some_binary

BEFORE, AFTER = iso2709(b"001before", b"24510$aWeirs"), iso2709(b"001after", b"24510$aLocks")
PIECES = [*DAMAGE, b"9", b"99999", b"00000", b"\x1e\x1d", b"\x1b$1", b"\x1b(N", b"\x1b(B", b"\xe8"]

logging.getLogger("pymarc").setLevel(logging.ERROR)


def trials(rng):
    is_real = rng.random() < 0.2 and real("marc")
    record = rng.choice(real("marc")) if is_real else some_binary(rng)
    data = mutated(rng, record.data, PIECES)
    if data.startswith(b"%05d" % len(data + AFTER)):
        return  # it lacks exactly the next one's length, and so the two pass for one
    first, *found, last = read(BEFORE + data + AFTER, "marc")
    assert [first, last] == read(BEFORE + AFTER, "marc"), data
    assert found or len(data) < 24 or not data.strip(b" \t\n\r\v\f\0\x1a\x1d\x1e"), data
    if len(found) != 1 or not isinstance(found[0], Parsed):
        yield "rejected"
    elif found[0].repairs:
        yield "repaired"
    elif (theirs := _by_pymarc(data)) is None:
        yield "read"
    else:
        assert lines(found[0]) == theirs, (data, lines(found[0]), theirs)
        yield "read as by pymarc"


def _by_pymarc(data):
    """Return pymarc's fields, or None if it refuses the record, or for MARC-8 or local tags."""
    try:
        with warnings.catch_warnings(action="error"):
            fields = pymarc.Record(data).fields if data[9:10] == b"a" else None
    except Exception:
        return None
    if fields is None or not all(field.tag.isdigit() for field in fields):
        return None
    return [
        field.tag + field.data.replace("\x1f", "$")
        if field.control_field
        else field.tag + "".join(field.indicators) + "".join(f"${c}{t}" for c, t in field.subfields)
        for field in fields
    ]
