"""Writing invented MARC records, and reading them back."""

import gzip
import io
import tarfile

from regesta.errors import BadRecord
from regesta.formats.format import FORMATS, ReadOptions, parse
from regesta.formats.marc.record import ControlField
from regesta.formats.marc.selector import FieldTest, Selector
from regesta.model.record import Record, Reject

LEADER = "00000nam a2200000 i 4500"


def iso2709(*fields, leader=LEADER):
    """A record from fields such as b"24510$aTitle", in which `$` is the subfield delimiter."""
    directory = area = b""
    for field in fields:
        content = field[3:].replace(b"$", b"\x1f") + b"\x1e"
        directory += field[:3] + b"%04d%05d" % (min(len(content), 9999), len(area) % 100_000)
        area += content
    base = 24 + len(directory) + 1
    length = min(base + len(area) + 1, 99_999)
    head = f"{length:05}{leader[5:12]}{base:05}{leader[17:]}"
    return head.encode() + directory + b"\x1e" + area + b"\x1d"


def pieces(data, format):
    found = FORMATS[format].split(io.BufferedReader(io.BytesIO(data)), "in", ReadOptions())
    return [piece for piece in found if isinstance(piece, Record | Reject)]


def read(data, format):
    """For each record its Parsed, or the cause for which it is rejected."""
    return [_outcome(piece) for piece in pieces(data, format)]


def _outcome(piece):
    try:
        return piece.cause if isinstance(piece, Reject) else parse(piece)
    except BadRecord as error:
        return error.cause


def lines(parsed):
    """A record's fields in the notation of `iso2709`."""
    return [
        f.tag + f.text
        if isinstance(f, ControlField)
        else f.tag + f.ind1 + f.ind2 + "".join(f"${code}{text}" for code, text in f.subfields)
        for f in parsed.body.fields
    ]


def select(take, tags="", codes="", *tests, **more):
    tests = tuple(FieldTest(*test) for test in tests)
    return Selector(take, frozenset(tags.split()), tests, codes, **more)


def real_records(path):
    """The records of a sample file."""
    if path.name.endswith(".tar.gz"):
        with tarfile.open(path) as archive:
            files = [archive.extractfile(member).read() for member in archive if member.isfile()]
    else:
        files = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()]
    format = "marc" if ".mrc" in path.name else "marcjson" if ".json" in path.name else "marcxml"
    return [piece for data in files for piece in pieces(data, format)]
