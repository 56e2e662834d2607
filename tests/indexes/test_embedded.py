import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import OutputError
from regesta.indexes.embedded import reader
from regesta.model.query import FacetCount, NotReady, Query
from regesta.model.schema import OPEN
from regesta.model.schema_loader import load_schema
from regesta.model.sink import Condition
from regesta.search.operator_search import find
from regesta.sinks.registry import open_sink
from support.projects import books
from support.sinks import deletion, deliver, document

SALT = document("a", title="Salt", shelf="attic")

KILLED_WHILE_WRITING = """
import os, pathlib
from regesta.model.document import Document
from regesta.model.schema import OPEN
from regesta.sinks.registry import open_sink
sink = open_sink({"index": "index"}, pathlib.Path(), OPEN)
sink.open(None)
sink.write([Document("a", b"", True), *(Document(str(n), b'{"t":"x"}') for n in range(2000))])
os.kill(os.getpid(), 9)
"""


def opened(folder, stamp=None, schema=OPEN, expected=Condition.UNKNOWN):
    sink = open_sink({"index": "index"}, folder, schema)
    assert sink.open(stamp) is expected
    return sink


def test_a_killed_writer_leaves_the_last_commit(tmp_path):
    stamp = deliver(opened(tmp_path), SALT)
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], cwd=tmp_path, check=False)
    assert killed.returncode == -9
    sink = opened(tmp_path, stamp, expected=Condition.IN_STEP)
    deliver(sink, document("b"))
    assert sorted(sink.ids()) == ["a", "b"]


def test_after_a_change_of_schema_the_old_index_answers_until_the_new_one_is_in(tmp_path):
    stamp = deliver(opened(tmp_path), SALT)
    sink = opened(tmp_path, stamp, load_schema("finc"))
    sink.write([SALT])
    assert sink.reader().search(Query("attic")).total == 1
    sink.commit()
    assert (
        sink.reader().search(Query("attic")).total,
        sink.reader().search(Query("salt")).total,
    ) == (0, 1)
    assert len(list((tmp_path / "index").glob("edition-*"))) == 1


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.store", "*.idx"])
def test_a_damaged_index_is_rebuilt(tmp_path, pattern):
    stamp = deliver(opened(tmp_path), SALT)
    for path in (tmp_path / "index").rglob(pattern):
        path.write_bytes(b"damaged")
    sink = opened(tmp_path, stamp)
    deliver(sink, SALT)
    assert sink.reader().search(Query("salt")).total == 1


def overwrite_middle(folder, ending):
    path = max(folder.rglob(f"*.{ending}"), key=lambda path: path.stat().st_size)
    content = bytearray(path.read_bytes())
    middle = slice(len(content) // 4, len(content) // 2)
    content[middle] = bytes(byte ^ 0xA5 for byte in content[middle])
    path.write_bytes(content)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["fast", "fieldnorm", "idx", "pos", "store", "term", "del"])
def test_damage_inside_a_file_is_noticed_and_mended_by_the_next_run(plain_library, ending):
    for count in (2000, 1999):
        plain_library.write("data/a.jsonl", books(count))
        plain_library.run()
    overwrite_middle(plain_library.folder / ".regesta/index", ending)
    with pytest.raises(NotReady, match="is damaged"):
        find(plain_library.project, "book")
    (report,) = plain_library.run().sinks.values()
    assert (report.written, "damaged" in report.found) == (1999, True)
    assert find(plain_library.project, "book").total == 1999
    assert [each.written for each in plain_library.run().sinks.values()] == [0]


def test_search_names_a_damaged_index_and_verify_repairs_it(plain_library, regesta):
    plain_library.write("data/a.jsonl", books(2000))
    plain_library.run()
    overwrite_middle(plain_library.folder / ".regesta/index", "store")
    searched = regesta("search", "book", "--limit", "2000")
    assert (searched.status, 'is damaged. "regesta run" rebuilds' in searched.stderr) == (1, True)
    assert regesta("verify").status == 3
    assert regesta("verify", "--repair").status == 0
    assert regesta("search", "book", "--limit", "2000").status == 0


def test_a_second_writer_is_refused(tmp_path):
    first = opened(tmp_path)
    first.write([SALT])
    with pytest.raises(OutputError, match="another process is writing"):
        opened(tmp_path).write([SALT])
    first.close()


def test_searching_before_the_first_run_says_what_to_do(tmp_path):
    with pytest.raises(NotReady, match='"regesta run" builds it'):
        opened(tmp_path).reader().search(Query("salt"))


def test_an_overlong_id_costs_only_its_document(tmp_path):
    sink = opened(tmp_path)
    refusals = sink.write([SALT, document("x" * 70_000)])
    sink.commit()
    assert ([it.index for it in refusals], list(sink.ids())) == ([1], ["a"])


def test_any_run_of_characters_is_found_in_a_script_without_spaces(tmp_path):
    sink = opened(tmp_path)
    deliver(
        sink, document("a", title="東日本大震災のﾃﾞｰﾀ2011年"), document("b", title="한국의 도서관")
    )
    texts = ["震災", "本", "データ", "2011", "震本", "テータ", "한국"]
    assert [sink.reader().search(Query(text)).total for text in texts] == [1, 1, 1, 1, 0, 0, 1]


def test_a_hyphenated_number_in_any_text_is_found_without_its_hyphens(tmp_path):
    sink = opened(tmp_path)
    deliver(sink, document("a", note="ISBN 3-16-148410-X (pbk.)"))
    assert sink.reader().search(Query("316148410x")).total == 1


@settings(max_examples=15)
@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 2))), max_size=3))
def test_the_last_change_to_an_id_counts(tmp_path_factory, runs):
    sink, live = opened(tmp_path_factory.mktemp("index")), {}
    for run in runs:
        changes = [document(id, n=n) if n else deletion(id) for id, n in run]
        deliver(sink, *changes)
        live = {
            id: it for id, it in (live | {it.id: it for it in changes}).items() if not it.deleted
        }
    assert sorted(sink.ids()) == sorted(live)
    assert sink.differing(list(live.values())) == []


def test_a_facets_count_is_exact_though_the_value_is_rare_in_one_run(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_VALUES_PER_SEGMENT", 0)
    sink = opened(tmp_path, schema=load_schema("finc"))
    for run, formats in enumerate([["Book"] * 9, ["Map", "Map", "Disc", "Disc", "Book"]]):
        deliver(sink, *(document(f"{run}-{n}", format=[it]) for n, it in enumerate(formats)))
    hits = sink.reader().search(Query(facets=["format"], facet_limit=1))
    assert hits.facets == {"format": [FacetCount("Book", 10)]}


def test_an_unchanged_schema_keeps_its_edition_from_release_to_release(tmp_path):
    deliver(opened(tmp_path), SALT)
    assert [it.name for it in tmp_path.glob("index/edition-*")] == ["edition-01cf0326a61f1ae0"]
