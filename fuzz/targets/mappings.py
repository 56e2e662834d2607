"""A mapping is refused with its file and line, or else runs as its trace does."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from fuzz.agreement import agreed_outcome
from fuzz.mutation import mutated
from fuzz.records import some_record
from regesta.errors import ConfigError
from regesta.mapping.native.steps import built_in_steps
from support import ROOT
from support.function_manual import examples
from support.mappings import load, record

EXAMPLES = [each for _, function in built_in_steps() for each in examples(function)]
MANUAL = (ROOT / "docs/mapping.md").read_text(encoding="utf-8")
IN_THE_MANUAL = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
GENERAL = ['value("k", 7, true)', 'field("base")', 'template("{base}!")', 'meta("id")', "raw()"]
SELECTORS = {
    "json": ["a", "a", "a", "b.a", "b..a", "a[-1]", "b.*", 'pair(x=a, y=b.a, separator=";")'],
    "xml": ["a", "b/@a", ".//a[1]", "(a | b)", "count(a)", 'a[@xml:lang="de"]', "dc:title"],
    "marc": ["245$a", "100-899", "7..$abt", "LDR/6", "245[filing]$ab", '880[for="245"][!$t]$a'],
}
PARTS = {"json": [".", "a"], "xml": [".", "@a"], "marc": [".", "$a", "ind1"]}
PIECES = [
    *"()[]{}|,.\"'$*=!/\\-+?:@#%^~09 \n\0é²٣\u2028",
    *(" else ", " | ", "-1", "1e999", "9" * 20, "true", '""', "(a*)*", "{0}", "\\9", "(?P<"),
    *('field("x")', 'param("p")', "record()", "from", "each", "fields", " = ", "[]", "{}", "a."),
]
ODD_VALUES = [7, True, 0.5, "", [], [[]], {}, [{}], {"from": 7}, ["a", 7], {"fields": {}}]
FOLDER = TemporaryDirectory()


def trials(rng):
    format, chosen = rng.choice(list(SELECTORS)), rng.sample(EXAMPLES, 3)
    text = _mapping(rng, format, [steps for _, steps, _ in chosen])
    try:
        yield from _outcomes(rng, text, format, [it for given, _, _ in chosen for it in given])
    except BaseException as fault:
        fault.add_note(text)
        raise


def _outcomes(rng, text, format, values):
    try:
        mapping = load(Path(FOLDER.name), text)
    except ConfigError as error:
        if "1.toml" not in str(error):
            raise
        yield "refused at a line" if re.search(r"line \d", str(error)) else "refused as a whole"
        return
    for _ in range(5):
        yield agreed_outcome(mapping, _record(rng, format, values))


def _mapping(rng, format, steps):
    if rng.random() < 0.1:
        return mutated(rng, rng.choice(IN_THE_MANUAL), PIECES)

    def chain(selectors=SELECTORS[format] * 2 + GENERAL):
        if rng.random() < 0.01:
            return rng.choice(ODD_VALUES)
        head = rng.choice([", ", " else "]).join(rng.choices(selectors, k=2))
        text = " | ".join([head, *rng.sample(steps, rng.choice([0, 1, 1, 2]))])
        return mutated(rng, text, PIECES) if rng.random() < 0.15 else text

    def rule():
        if rng.random() < 0.5:
            return chain()
        nested = {"each": SELECTORS[format][0], "fields": {"p": chain(PARTS[format])}}
        extras = [("when", chain), ("unless", chain), ("then", lambda: steps[0])]
        extras += [(flag, lambda: True) for flag in ("required", "hidden", "repeats")]
        core = rng.choice([nested, {"from": chain()}, {"from": [chain(), {"from": chain()}]}])
        return core | {key: make() for key, make in rng.sample(extras, rng.randrange(3))}

    fields = {name: rule() for name in rng.sample(["id", "x", "y", "y z", "*"], 2)}
    content = {"format": format, "fields": fields | {"base": chain(SELECTORS[format])}}
    if rng.random() < 0.1:
        keys = ["extends", "drop", "hide", "skip", "tables", "params", "paths", "namespaces"]
        key = rng.choice([*keys, "example", "replace", "append", "index_needs", "verbatim"])
        odd = rng.choice([*ODD_VALUES, chain()])
        content[key] = rng.choice([odd, [odd], {"x": odd}, [{"record": odd}]])
    text = tomlkit.dumps(content)
    return mutated(rng, text, PIECES) if rng.random() < 0.1 else text


def _record(rng, format, values):
    if format == "marc":
        return some_record(rng)
    a, b = (rng.choice(values or [""]) for _ in range(2))
    if isinstance(a, str) and rng.random() < 0.5:
        a = mutated(rng, a, PIECES)
    if format == "xml":
        return record(f'<r><a xml:lang="de">{a}</a><b a="1"><a>{b}</a></b></r>', "xml")
    return record({"a": [a, b], "b": {"a": b}})
