"""Reading bytes in a named format, as the pipeline would."""

import io
from dataclasses import dataclass, field

from regesta.errors import BadRecord
from regesta.formats.format import FORMATS, ReadOptions, parse
from regesta.model.record import Notice, Reject


class ShortReads(io.RawIOBase):
    """A stream that cannot seek and gives a few bytes at a time, like a pipe."""

    def __init__(self, data, size):
        self._data = io.BytesIO(data)
        self._size = size

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._data.readinto(memoryview(buffer)[: self._size])


@dataclass
class Reading:
    records: list = field(default_factory=list)
    bodies: list = field(default_factory=list)
    rejects: list = field(default_factory=list)
    notices: list = field(default_factory=list)  # with the repairs

    @property
    def ids(self):
        return [body.get("id") for body in self.bodies]

    @property
    def causes(self):
        return [reject.cause for reject in self.rejects]


def read_as(format, content, chunk=2**16, **options):
    data = content.encode() if isinstance(content, str) else content
    stream, reading = io.BufferedReader(ShortReads(data, chunk)), Reading()
    for piece in FORMATS[format].split(stream, "input", ReadOptions(**options)):
        if isinstance(piece, Notice):
            reading.notices.append(piece.text)
        elif isinstance(piece, Reject):
            reading.rejects.append(piece)
        else:
            _parse_into(reading, piece)
    return reading


def _parse_into(reading, record):
    try:
        parsed = parse(record)
    except BadRecord as fault:
        reading.rejects.append(Reject(fault.cause, fault.detail, record.place, record.data))
    else:
        reading.records.append(record)
        reading.bodies.append(parsed.body)
        reading.notices.extend(parsed.repairs)
