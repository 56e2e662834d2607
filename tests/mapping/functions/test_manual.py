import json
from xml.sax.saxutils import escape

import pytest

from regesta.errors import ConfigError
from regesta.mapping.loader import load_mapping
from regesta.mapping.native.steps import built_in_steps
from regesta.mapping.protocol import MappingSpec
from regesta.model.record import Context, Place, Record
from support import function_manual

STEPS = dict(built_in_steps())


def load(tmp_path, steps, record_format="json"):
    file = tmp_path / "mapping.toml"
    file.write_text(
        f"""
        format = "{record_format}"
        tables.types.IMAGE = "Photograph"
        fields.marker = 'value("keeps a record without values")'
        fields.result = {{ from = '''value | {steps} ''', repeats = true }}
        """,
        encoding="utf-8",
    )
    return load_mapping(MappingSpec((str(file),)))


def as_xml(values):
    parts = (value.partition("@") for value in values)
    elements = (f'<value xml:lang="{tag}">{escape(text)}</value>' for text, _, tag in parts)
    return f"<item>{''.join(elements)}</item>"


@pytest.mark.parametrize("name", STEPS)
def test_a_step_does_what_its_examples_say(name, tmp_path):
    examples = list(function_manual.examples(STEPS[name]))
    assert examples, "every step needs an example"
    record_format = "xml" if STEPS[name].__regesta_step__.languages else "json"
    for given, steps, expected in examples:
        text = as_xml(given) if record_format == "xml" else json.dumps({"value": given})
        record = Record(text.encode(), Context(record_format), Place("example"))
        [document] = load(tmp_path, steps, record_format).apply(record).documents
        found = document.get("result", [])
        assert json.dumps(found if isinstance(found, list) else [found]) == json.dumps(expected)


def test_no_two_steps_share_a_name():
    assert len({id(function) for _, function in built_in_steps()}) == len(STEPS)


def test_the_manual_is_up_to_date():
    page = function_manual.PAGE.read_text(encoding="utf-8")
    assert page == function_manual.render(), "run python tests/support/function_manual.py"


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("split", "give the text to split at"),
        ("is", "at least one value"),
        ("take(-1)", "cannot be negative"),
        ("year_range(circa=-1)", "cannot be negative"),
        ('replace_text("")', "is empty"),
        ('replace("(a)", "$1")', r"write \\1 for a group"),
        (r'replace("a", "\2")', "the replacement is wrong"),
        ('in_language("xx")', "not a language code"),
        ('without_article("sv")', "no articles are known"),
    ],
)
def test_a_wrong_argument_is_refused_when_the_mapping_is_loaded(steps, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, steps)
