"""The compiled search in bytes agrees with `bytes.find`."""

import sys

from regesta.formats.xml.searching import find


def trials(rng):
    letters = rng.choice([b"<", b"</", b"</r\0\xff", bytes(range(0, 256, 9))])
    data = bytes(rng.choices(letters, k=rng.choice([3, 31, 32, 33, 64, 65, 100, 300])))
    for _ in range(50):
        at = rng.randrange(len(data))
        needle = data[at : at + rng.choice([1, 2, 9, 40])] + rng.choice([b"", b"\0", b"/"])
        start, end = (rng.choice([0, rng.randrange(400), sys.maxsize]) for _ in range(2))
        found = find(data, needle, start, end)
        assert found == data.find(needle, start, end), (data, needle, start, end)
        yield "not found" if found < 0 else "found"
