from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.compat.dih.mapping import CONTEXT, RowNode, RowTree, spec_for, write_tree
from regesta.compat.dih.variables import NOW, VariableScope, date_math, parse_template
from regesta.errors import BadRecord, ConfigError
from regesta.mapping.java.dates import DatePattern, find_zone
from regesta.mapping.java.locales import NumberPattern
from regesta.mapping.java.text import strip_html
from regesta.mapping.java.values import as_text, from_python
from regesta.mapping.loader import load_mapping
from regesta.model.record import Place, Record
from regesta.model.schema import Field, Schema
from support.dih import data_config

SCHEMA = Schema(
    (
        *(Field(name, "string") for name in ("id", "title", "*_s")),
        Field("tag", "string", multiple=True),
        Field("year", "integer"),
        Field("seen", "date"),
    )
)


@pytest.fixture
def mapping(tmp_path):
    def load(fields="", attributes="", zone="UTC"):
        file = tmp_path / "data-config.xml"
        file.write_text(data_config(f'<entity name="e" query="q" {attributes}>{fields}</entity>'))
        return load_mapping(spec_for(file, SCHEMA, zone))

    return load


def record(**columns):
    row = {name: from_python(value) for name, value in {"id": 1, **columns}.items()}
    return Record(write_tree(RowTree(RowNode("e", row))), CONTEXT, Place("e"))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (datetime(2015, 3, 1, 9), "2015-03-01 09:00:00.0"),
        (date(2015, 3, 1), "2015-03-01"),
        (True, "true"),
        (Decimal("1.50"), "1.50"),
        (0.0001, "1.0E-4"),
        (12345678.0, "1.2345678E7"),
        (12.0, "12.0"),
        ("石".encode(), "石"),
    ],
)
def test_values_are_written_as_java_writes_them(value, text):
    assert as_text(from_python(value)) == text


def test_a_column_finds_its_field_by_name_by_pattern_or_in_another_case(mapping):
    mapped = mapping().apply(record(TITLE=" Weir ", ink_s="", other="x", year=None))
    assert mapped.documents == [{"id": "1", "title": " Weir ", "ink_s": ""}]


def test_two_columns_reach_one_field_in_the_order_of_javas_hash_map(mapping):
    fields = "".join(f'<field column="{column}" name="tag"/>' for column in ("b", "p", "a"))
    mapped = mapping(fields).apply(record(b="b", p="p", a="a"))
    assert mapped.documents[0]["tag"] == ["p", "a", "b"]  # 112, 97 and 98, each modulo 16


def test_times_are_read_in_solrs_zone(mapping):
    mapped = mapping(zone="Asia/Tokyo").apply(record(seen=datetime(2011, 3, 11, 14, 46)))
    assert mapped.documents[0]["seen"] == "2011-03-11T05:46:00Z"


def test_a_parsed_date_is_a_date_in_a_date_field_and_javas_text_in_another(mapping):
    fields = (
        '<field column="d" name="seen" dateTimeFormat="d.M.y"/><field column="d" name="title"/>'
    )
    mapped = mapping(fields, 'transformer="DateFormatTransformer"').apply(record(d="5.11.1987"))
    assert mapped.documents == [
        {"id": "1", "seen": "1987-11-05T00:00:00Z", "title": "Thu Nov 05 00:00:00 UTC 1987"}
    ]


NUMBER = '<field column="year" formatStyle="integer"/><field column="key" name="id" template="k"/>'
BOTH = 'transformer="NumberFormatTransformer,TemplateTransformer"'


def test_a_failed_transformer_rejects_the_row_under_its_id(mapping):
    with pytest.raises(BadRecord) as raised:
        mapping(NUMBER, BOTH).apply(record(id=None, year="c. 1900"))
    assert raised.value.cause == 'NumberFormatTransformer failed in the entity "e"'
    assert raised.value.key == "k"


def test_on_error_skips_the_document_or_lets_it_pass(mapping):
    bad = record(id=None, year="c. 1900")
    assert mapping(NUMBER, f'{BOTH} onError="skip"').apply(bad).skipped
    passed = mapping(NUMBER, f'{BOTH} onError="continue"').apply(bad)
    assert passed.documents == [{"id": "k", "year": "c. 1900"}]


@pytest.mark.parametrize("choice", ["skip", "continue"])
def test_on_error_does_not_hide_a_lack_of_memory(mapping, tmp_path, choice):
    (tmp_path / "data-config.py").write_text("def greedy(row):\n    return bytes(2**62)")
    with pytest.raises(MemoryError):
        mapping("", f'transformer="script:greedy" onError="{choice}"').apply(record())


def test_stop_transform_skips_the_transformers(mapping):
    stopped = record(year="c. 1900", **{"$stopTransform": "true"})
    assert mapping(NUMBER, BOTH).apply(stopped).documents == [{"id": "1", "year": "c. 1900"}]


def test_a_wrong_pattern_is_named_with_its_line(mapping):
    with pytest.raises(ConfigError, match=r"data-config\.xml, line 2"):
        mapping('\n<field column="a" regex="("/>', 'transformer="RegexTransformer"')


def test_a_trace_shows_each_transformer_and_ends_as_apply_does(mapping):
    field = '<field column="tag" splitBy=";" regex="x" stripHTML="true"/>'
    loaded = mapping(field, 'transformer="RegexTransformer,HTMLStripTransformer"')
    row = record(tag="<b>oak</b>;elm")
    trace = loaded.trace(row)
    (chain,) = next(rule for rule in trace.rules if rule.name == "tag").chains
    assert trace.result == loaded.apply(row)
    assert [(stage.text, stage.values) for stage in (*chain.inputs, *chain.steps)] == [
        ("e.tag", ["<b>oak</b>;elm"]),
        ("RegexTransformer", ["<b>oak</b>", "elm"]),
        ("HTMLStripTransformer", ["oak", "elm"]),
    ]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("escapeSql(e.text)", "O''Neil & Co: 1*"),
        ("encodeUrl(e.text)", "O%27Neil+%26+Co%3A+1*"),
        ("escapeQueryChars(e.text)", r"O'Neil\ \&\ Co\:\ 1\*"),
        ("formatDate(e.time, 'd. MMMM yyyy', 'de-DE')", "11. März 2011"),
        ("formatDate(e.time, 'HH:mm, z', 'en', 'Asia/Tokyo')", "14:46, JST"),
        ("formatDate('NOW-3DAYS/DAY', 'yyyy-MM-dd HH:mm')", "2020-02-27 00:00"),
        ("encodeUrl(e.absent)", ""),
    ],
)
def test_evaluators(call, expected):
    row = {"text": "O'Neil & Co: 1*", "time": from_python(datetime(2011, 3, 11, 5, 46))}
    scope = VariableScope({NOW: from_python(datetime(2020, 3, 1, 9))}, {}).within("e", row)
    assert parse_template(f"${{dataimporter.functions.{call}}}").fill(scope) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("dd/MM/yyyy", "31/4/2011 or so", "2011-05-01T00:00:00"),
        ("yyyyMMddHHmm", "201103111446", "2011-03-11T14:46:00"),
        (
            "yyyy-MM-dd'T'HH:mm:ss.SSSX",
            "2011-03-11T14:46:00.5+09",
            "2011-03-11T14:46:00.005000+09:00",
        ),
        ("EEE, d MMM yy h:mm a z", "Fri, 11 march 11 12:05 AM GMT", "2011-03-11T00:05:00+00:00"),
    ],
)
def test_dates_are_read_leniently(pattern, text, expected):
    assert DatePattern(pattern).parse(text).isoformat() == expected


@given(st.datetimes(datetime(1000, 1, 1)))
def test_a_formatted_time_is_read_back(moment):
    pattern = DatePattern("EEEE d MMM yyyy, hh:mm:ss a")
    assert pattern.parse(pattern.format(moment)) == moment.replace(microsecond=0)


def test_date_math_keeps_to_the_end_of_a_month():
    assert date_math("NOW-1MONTH+2HOURS", datetime(2020, 3, 31)) == datetime(2020, 2, 29, 2)


@pytest.mark.parametrize(
    ("style", "locale", "text", "expected"),
    [
        ("number", "en", "-1,234.50", -1234.5),
        ("number", "fr-FR", "1 234,00", 1234),
        ("percent", "en", "12.5%", 0.125),
        ("currency", "en-US", "$1,200.25", 1200.25),
        ("currency", "de-DE", "12,50 €", 12.5),
    ],
)
def test_numbers_are_read_as_a_locale_writes_them(style, locale, text, expected):
    assert repr(NumberPattern(style, locale).parse(text)) == repr(expected)


@pytest.mark.parametrize(
    ("style", "text"), [("integer", "1.5"), ("number", "12 p."), ("percent", "5")]
)
def test_text_that_is_more_than_a_number_is_an_error(style, text):
    with pytest.raises(ValueError, match="is not in the format"):
        NumberPattern(style).parse(text)


def test_html_is_stripped_as_lucene_does():
    html = '<div class="a>b">1 < 2 &amp; <i>x</i>&#xD83D;&#xDE4F;</div><style>p {}</style>&nope;'
    assert strip_html(html) == "\n1 < 2 & x🙏\n\n&nope;"


def test_a_zone_named_cet_has_summer_time_but_a_time_marked_cet_has_none():
    assert datetime(2020, 7, 1, tzinfo=find_zone("CET")).isoformat() == "2020-07-01T00:00:00+02:00"
    marked = DatePattern("yyyy-MM-dd z").parse("2020-07-01 CET")
    assert marked.isoformat() == "2020-07-01T00:00:00+01:00"
