"""PHP values survive a round trip, and if `php` is installed, are read and written as it does."""

import json
import re
import shutil
import subprocess
from functools import cache

from fuzz.mutation import mutated
from regesta.formats.php import serialize, unserialize

PIECES = [*'0123456789+-.:;"{}aisdbNOE é\0', "i:0;", 'O:1:"A":1:{', "a:1:{", "R:1;", "9" * 19]
KEYS = ["0", "1", "2", "-1", "01", "-0", "a", "", "é", str(2**63 - 1), str(2**63)]
SIMPLE = [None, True, False, 0, -7, 2**63 - 1, -(2**63), "", "7", 'a";b', "é𠮷\n", "}"]
SIMPLE += [0.1, -0.0, 3.0, 1e15, 1e16, 1e17, 1e25, 1e-4, 1.5e-7, 123456789012345678.0]

# For each line of hexadecimal digits: the value as JSON and as PHP writes it, or null.
REFERENCE = """
while ($line = fgets(STDIN)) {
    $text = hex2bin(trim($line));
    $value = @unserialize($text, ["allowed_classes" => false]);
    $is_read = $value !== false || str_starts_with($text, "b:0;");
    echo json_encode($is_read ? [$value, serialize($value)] : null), "\n";
}"""


def trials(rng):
    valid = serialize(_value(rng))
    assert serialize(unserialize(valid)) == valid
    if shutil.which("php"):
        assert _by_php(valid)[1] == valid, (valid, _by_php(valid))
    yield "written"
    for _ in range(10):
        text = mutated(rng, valid, PIECES)
        try:
            value = unserialize(text)
        except ValueError as fault:
            assert ", at byte " in str(fault), (text, fault)  # noqa: PT017
            yield "refused"
            continue
        if shutil.which("php") and _is_comparable(text):
            theirs = _by_php(text)
            assert theirs, text
            assert _alike(value, theirs[0]), (text, value, theirs)
        yield "read"


def _value(rng, depth=0):
    kind = rng.random() + depth / 5
    if kind > 0.8:
        return rng.choice(SIMPLE)
    parts = [_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return parts if kind < 0.5 else {rng.choice(KEYS): part for part in parts}


def _is_comparable(text):
    """PHP marks an object of an unknown class, cuts numbers to 64 bits, and has no JSON for INF."""
    numbers = map(int, re.findall(r"i:([+-]?\d+)", text, re.ASCII))
    fit = all(-(2**63) <= number < 2**63 for number in numbers)
    return fit and not re.search(r"O:|d:[^;]*(\d{100}|E.?\d{3})", text)


def _alike(ours, theirs):
    if isinstance(ours, dict | list) and type(ours) is type(theirs):
        parts = [list(it.values()) if isinstance(it, dict) else it for it in (ours, theirs)]
        return len(ours) == len(theirs) and all(map(_alike, *parts))
    if isinstance(ours, float):
        return ours == float(theirs)
    return ours == theirs


def _by_php(text):
    php = _php()
    print(text.encode().hex(), file=php.stdin, flush=True)
    return json.loads(php.stdout.readline())


@cache
def _php():
    pipe = subprocess.PIPE
    return subprocess.Popen(["php", "-n", "-r", REFERENCE], stdin=pipe, stdout=pipe, text=True)
