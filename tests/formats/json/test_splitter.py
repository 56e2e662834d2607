import io
import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.format import ReadOptions
from regesta.formats.json import scanner
from regesta.formats.json import splitter as splitting
from regesta.formats.json.splitter import looks_like, split
from support.reading import read_as

A, B, C = ('{"id": "a", "by": [{"id": "p"}, {"id": "q"}]}', '{"id": "b"}', '{"id": "c"}')

LAYOUTS = {
    "lines": lambda items: "\n".join(items) + "\n",
    "in a row": "".join,
    "array": lambda items: "[" + ",".join(items) + "]",
    "array of lines": lambda items: "[\n" + ",\n".join(items) + "\n]\n",
    "indented": lambda items: (
        "[\n  " + ",\n  ".join(i.replace("\n", "\n  ") for i in items) + "\n]"
    ),
    "envelope": lambda items: '{"total": 3, "records": [' + ", ".join(items) + '], "next": null}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bytes(layout):
    text = "\ufeff" + LAYOUTS[layout]([B, '{\n  "id": "c"\n}']).replace("\n", "\r\n")
    assert [record.data for record in read_as("json", text).records] == [
        b'{"id":"b"}',
        b'{"id":"c"}',
    ]
    assert looks_like(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        f"[{B},{C},]",
        f"[{B}]\n[{C}]",
        f"// made today\n{B}\n\n{C}",
        f"\x1e{B}\n\x1e{C}\n",
        f"{B},\n{C},\n",
    ],
)
def test_what_stands_between_whole_records_costs_nothing(text):
    reading = read_as("json", text)
    assert (reading.ids, reading.rejects) == (["b", "c"], [])


@pytest.mark.parametrize(
    "head", [b"", b"id,title\n", b"[section]\na = 1", b"{\\rtf1", b"[1] Smith"]
)
def test_other_content_does_not_pass_for_json(head):
    assert not looks_like(head)


@pytest.mark.parametrize("path", ["response.docs", "$.response.docs[*]", "/response/docs"])
def test_records_are_found_at_a_path(path):
    page = f'{{"facets": [{{"n": 1}}], "response": {{"numFound": 2, "docs": [{B}, {C}]}}}}'
    assert read_as("json", page + page, record=path).ids == ["b", "c", "b", "c"]


def test_a_path_leads_through_lists_and_a_star_through_any_key():
    assert read_as(
        "json", f'{{"hits": [{{"doc": {B}}}, {{"doc": {C}}}]}}', record="hits.doc"
    ).ids == ["b", "c"]
    assert read_as("json", f'{{"all": {{"b": {B}, "c": {C}}}}}', record="all.*").ids == ["b", "c"]


def test_a_wrong_path_gets_a_suggestion():
    with pytest.raises(
        InputError, match=r'nothing at "respons.docs". Did you mean "response.docs"'
    ):
        read_as("json", f'{{"response": {{"docs": [{B}]}}}}', record="respons.docs")


def test_an_object_that_lacks_the_path_is_kept_as_a_reject():
    reading = read_as("json", f'{{"error": 1}}\n{{"doc": {B}}}\n', record="doc")
    assert (reading.ids, [reject.data for reject in reading.rejects]) == (["b"], [b'{"error": 1}'])


@pytest.mark.parametrize(
    ("envelope", "path"),
    [
        ('{"total": 2, "records": [%s]}', "records"),
        ('{"title": "Export", "records": [%s]}', "records"),
        (
            '{"responseHeader": {"status": 0}, "response": {"numFound": 2, "docs": [%s]}}',
            "response.docs",
        ),
        ('{"exported": "today", "paintings": [%s]}', "paintings"),
        ('{"type": "FeatureCollection", "features": [%s]}', "features"),
    ],
)
def test_an_envelope_is_opened_with_a_notice(envelope, path):
    reading = read_as("json", envelope % f"{B}, {C}")
    assert (reading.ids, reading.notices) == (
        ["b", "c"],
        [f'read the records in the list "{path}"'],
    )


@pytest.mark.parametrize("record", [None, "records"])
def test_an_empty_envelope_has_no_records(record):
    reading = read_as("json", '{"total": 0, "records": []}', record=record)
    assert (reading.bodies, reading.rejects) == ([], [])


@pytest.mark.parametrize(
    "text",
    [
        A,
        f'{{"id": "a", "title": "Box", "items": [{B}]}}',
        f'{{"fields": [{B}], "leader": "00000"}}',
    ],
)
def test_a_record_with_lists_of_its_own_stays_one_record(text):
    assert read_as("json", text).bodies == [json.loads(text)]


def test_a_doubtful_record_names_the_option():
    (notice,) = read_as("json", f'{{"museum": "Port", "paintings": [{B}]}}').notices
    assert notice.endswith("give --record paintings")


def test_several_lists_are_ambiguous():
    text = f'{{"paintings": [{B}], "people": [{C}]}}'
    with pytest.raises(InputError, match="--record: paintings, people"):
        read_as("json", text)
    assert read_as("json", text, record=".").bodies == [json.loads(text)]


def test_a_list_beside_the_records_is_not_passed_over_in_silence():
    reading = read_as("json", f'{{"items": [{B}], "people": [{C}]}}')
    assert reading.notices[1] == 'passed over the list "people"; --record chooses another'


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "broken",
    [
        '{"id": "x", "by": [{"id": "p"}, {"id": "q"}],}',
        '{"id": "x", "title": "12" discs"}',
        '{"id": x, "by": [{"id": "p"}, {"id": "q"}]}',
        '{"id": "x", "title": "Cut he',
        '{"id": "x"',
        "{'id': 'x'}",
    ],
)
def test_a_broken_record_is_one_reject(layout, broken):
    reading = read_as("json", LAYOUTS[layout]([A, broken, B, C]))
    assert reading.ids == ["a", "b", "c"]
    assert [reject.data.decode() for reject in reading.rejects] == [broken]


@pytest.mark.parametrize(
    "line",
    ["[ERROR] timeout", '{"id": "x", "by":', '{"id": "x"}, "a": 1}', "404 Not Found", "null"],
)
def test_a_broken_line_is_reported_with_its_number(line):
    reading = read_as("json", f"{A}\n{line}\n{line}\n{B}\n{C}\n")
    assert reading.ids == ["a", "b", "c"]
    assert [(r.place.line, r.data.decode()) for r in reading.rejects] == [(2, line), (3, line)]


@pytest.mark.parametrize("layout", ["array", "array of lines", "indented", "envelope"])
def test_a_cut_off_file_gives_its_whole_records_and_then_a_reject(layout):
    text = LAYOUTS[layout]([B, A, C]).rstrip()
    for cut in range(text.index(B) + len(B), len(text)):
        reading = read_as("json", text[:cut])
        assert reading.ids == [json.loads(item)["id"] for item in (B, A, C) if item in text[:cut]]
        assert len(reading.rejects) == 1, text[:cut]


def test_numbers_keep_their_value():
    text = """{"big": 123456789012345678901234567890, "fine": 0.12345678901234567890123,
        "far": 1e999, "plain": 1.50}"""
    assert read_as("json", text).bodies == [
        {
            "big": 123456789012345678901234567890,
            "fine": "0.12345678901234567890123",
            "far": "1e999",
            "plain": 1.5,
        }
    ]
    assert read_as("json", '{"n": %s}' % ("9" * 5000)).bodies == [{"n": "9" * 5000}]


@pytest.mark.parametrize(
    ("written", "meant", "repair"),
    [
        ("NaN", None, "NaN"),
        ("-Infinity", "-Infinity", "Infinity"),
        ('["x\\ud83d"]', ["x\ufffd"], "surrogate"),
        ('"a\tb\nc\x01"', "a\tb\nc\x01", "control character"),
        ('1, "v": [2, 3]', [1, 2, 3], "repeated"),
    ],
)
def test_invalid_json_is_repaired_and_named(written, meant, repair):
    reading = read_as("json", f'{{"v": {written}}}\n{B}\n')
    assert reading.bodies == [{"v": meant}, {"id": "b"}]
    assert [repair in notice for notice in reading.notices] == [True]


@pytest.mark.parametrize("depth", [limits.NESTING, 100_000])
def test_deep_nesting_costs_only_its_record(depth):
    reading = read_as("json", '{"a": ' + "[" * depth + "]" * depth + f"}}\n{B}\n")
    assert (reading.ids, reading.causes) == (["b"], ["nested too deeply"])


def test_a_record_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    reading = read_as("json", f'[{B}, {{"text": "{"x" * 2_000_000}"}}, {C}]')
    assert (reading.ids, reading.causes) == (["b", "c"], ["the record is too large"])


def test_another_encoding_is_named_and_never_guessed():
    data = f'{{"id": "Münze"}}\n{B}\n'.encode("cp1252")
    reading = read_as("json", data)
    assert reading.ids == ["b"]
    assert "--encoding" in reading.rejects[0].detail
    assert read_as("json", data, encoding="cp1252").ids == ["Münze", "b"]
    with pytest.raises(InputError, match="--encoding"):
        read_as("json", B.encode("utf-16-le"))


def test_text_without_json_is_refused():
    with pytest.raises(InputError, match="found no JSON"):
        read_as("json", "<html>Service unavailable</html>")


@pytest.mark.parametrize("layout", ["array", "envelope"])
def test_a_huge_array_streams(layout):
    stream = io.BytesIO(LAYOUTS[layout]([f'{{"text": "{"x" * 4000}"}}'] * 10_000).encode())
    tracemalloc.start()
    count = sum(hasattr(piece, "data") for piece in split(stream, "input", ReadOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < 15 * 2**20


texts = st.text(st.sampled_from('aé{}[]",:\\\n /😀'), max_size=200)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
collections = st.lists(values, min_size=3, max_size=5).map(
    lambda items: [{"id": n, "v": value, "pad": "x" * 150} for n, value in enumerate(items)]
)


def read_in_small_windows(text, size):
    with patch.object(scanner, "WINDOW", size), patch.object(splitting, "_HEAD", 400):
        return read_as("json", text, chunk=size)


@given(
    collections, st.sampled_from(list(LAYOUTS)), st.sampled_from([None, 2]), st.integers(30, 300)
)
def test_records_round_trip_at_any_window_size(records, layout, indent, size):
    items = [json.dumps(record, indent=indent, ensure_ascii=bool(size % 2)) for record in records]
    reading = read_in_small_windows(LAYOUTS[layout](items), size)
    assert (reading.bodies, reading.rejects) == (records, [])


@given(collections, st.sampled_from(["lines", "array of lines", "indented"]), st.data())
def test_damage_never_costs_a_neighbour(records, layout, data):
    items = [json.dumps(record, indent=2 if layout == "indented" else None) for record in records]
    broken = data.draw(st.integers(0, len(items) - 1))
    start = data.draw(st.integers(1, len(items[broken]) - 1))
    end = data.draw(st.integers(start, len(items[broken])))
    junk = data.draw(st.text('x",:{}[]', max_size=2))
    items[broken] = items[broken][:start] + junk + items[broken][end:]
    bodies = read_in_small_windows(LAYOUTS[layout](items), 64).bodies
    assert all(record in bodies for record in records[:broken] + records[broken + 1 :])


@pytest.mark.parametrize(
    "broken", ['{"id":"b","t":["x"', '{"id":"b","t":[{"n":1}', '{"id":"b","t":[', '"id":"b","n":1}']
)
def test_damage_in_a_minified_array_takes_no_neighbour_with_it(broken):
    reading = read_as("json", f'[{{"id":"a"}},{broken},{{"id":"c"}},{{"id":"d"}}]')
    assert (reading.ids, reading.causes) == (["a", "c", "d"], ["broken JSON"])


def test_the_children_of_a_broken_record_do_not_pass_for_records():
    reading = read_as("json", '[{"id":"a",x,"parts":[{"id":"a1"},{"id":"a2"}]},{"id":"b"}]')
    assert (reading.ids, reading.causes) == (["b"], ["broken JSON"])


def test_pages_gathered_in_a_list_give_their_records():
    assert read_as("json", '[[{"id":"a"},{"id":"b"}],[{"id":"c"}]]').ids == ["a", "b", "c"]


def test_records_keyed_by_their_ids_are_pointed_out():
    (notice,) = read_as("json", '{"a":{"title":"Mill"},"b":{"title":"Weir"}}').notices
    assert "--record '*'" in notice


@pytest.mark.parametrize(
    ("between", "after", "count"), [(" ,\n", "\n", 0), ("", "", 1), (",,", ",", 2)]
)
def test_loose_commas_in_a_list_are_counted(between, after, count):
    reading = read_as("json", f'[{{"id":"a"}}{between}{{"id":"b"}}{after}]')
    assert (reading.ids, len(reading.notices)) == (["a", "b"], count)
