"""What every sink must do, on the embedded index, a real Solr, a real OpenSearch and a file."""

import shutil
from contextlib import contextmanager, nullcontext

import pytest

from regesta.errors import ConfigError
from regesta.model.schema import OPEN
from regesta.model.schema_loader import load_schema
from regesta.model.sink import Condition
from regesta.sinks.registry import open_sink
from support.opensearch import Index
from support.sinks import deletion, deliver, document

SALT = document("a", title="Salt", author=["Ahl, Ida", "Berg, Jo"], allfields=["Salt"])
BREAD = document("b,1 ${x}", title="Bread")
RYE = document(BREAD.id, title="Rye bread")


class SinkLocation:
    """Where a sink keeps its documents. Each `run` has a new sink, as each night does."""

    def __init__(self, settings, folder, core=None):
        self.settings, self.folder, self.core = settings, folder, core
        self.data = core.folder / "data" if core else folder / "out"

    @contextmanager
    def run(self, stamp=None):
        sink = open_sink(self.settings, self.folder, load_schema("finc"))
        try:
            self.condition = sink.open(stamp)
            yield sink
        finally:
            sink.close()

    def deliver(self, *documents, stamp=None):
        with self.run(stamp) as sink:
            return deliver(sink, *documents)

    def wipe(self):
        with self._stopped():
            shutil.rmtree(self.data)

    def back_up(self):
        with self._stopped():
            shutil.copytree(self.data, self.folder / "copy")

    def restore(self):
        with self._stopped():
            shutil.rmtree(self.data)
            shutil.copytree(self.folder / "copy", self.data)

    def _stopped(self):
        return self.core.down() if self.core else nullcontext()


class OpenSearchLocation(SinkLocation):
    def __init__(self, index, folder):
        super().__init__({"opensearch": index.url, "owns": "*:*"}, folder)
        self.index, self.copy = index, Index(index.http)

    def wipe(self):
        self.index.drop()

    def back_up(self):
        self.index.copy_to(self.copy)

    def restore(self):
        self.wipe()
        self.copy.copy_to(self.index)


@pytest.fixture(params=["index", "solr", "opensearch", "file"])
def location(request, tmp_path):
    if request.param == "opensearch":
        return OpenSearchLocation(request.getfixturevalue("opensearch_index"), tmp_path)
    if request.param == "solr":
        core = request.getfixturevalue("finc_core")
        return SinkLocation({"solr": core.url, "owns": "*:*"}, tmp_path, core)
    return SinkLocation({request.param: "out/catalogue"}, tmp_path)


def test_a_new_sink_is_unknown_and_looking_changes_nothing(location):
    with location.run() as sink:
        assert (list(sink.ids()), list(sink.differing([SALT]))) == ([], [SALT])
    assert location.condition is Condition.UNKNOWN
    assert list(location.folder.iterdir()) == []


def test_a_sink_holds_what_was_committed_and_stays_in_step(location):
    stamp = location.deliver(SALT, BREAD)
    with location.run(stamp) as sink:
        assert location.condition is Condition.IN_STEP
        assert sorted(sink.ids()) == sorted(sink.owned_ids()) == ["a", BREAD.id]
        assert list(sink.differing([SALT, BREAD])) == []
        assert sink.stamp() == stamp


def test_content_is_compared(location):
    fewer = document("a", title="Salt", allfields=["Salt"])
    absent = document("c", title="Oil")
    with location.run(location.deliver(SALT, BREAD)) as sink:
        assert list(sink.differing([fewer, SALT, RYE, absent])) == [fewer, RYE, absent]


def test_changes_replace_and_delete(location):
    stamp = location.deliver(
        deletion("a"), RYE, deletion("never"), stamp=location.deliver(SALT, BREAD)
    )
    with location.run(stamp) as sink:
        assert location.condition is Condition.IN_STEP
        assert (list(sink.ids()), list(sink.differing([RYE, BREAD]))) == ([BREAD.id], [BREAD])


def test_a_closed_sink_can_be_opened_again(location):
    with location.run() as sink:
        stamp = deliver(sink, SALT)
        sink.close()
        assert sink.open(stamp) is Condition.IN_STEP
        deliver(sink, SALT, BREAD)
        assert sorted(sink.ids()) == ["a", BREAD.id]


def test_nothing_shows_before_the_commit(location):
    stamp = location.deliver(SALT)
    with location.run(stamp) as sink:
        sink.write([deletion("a"), BREAD])
    with location.run(stamp) as sink:
        assert list(sink.ids()) == ["a"]


@pytest.mark.standalone_solr
def test_a_wiped_sink_is_noticed(location):
    stamp = location.deliver(SALT)
    location.wipe()
    with location.run(stamp):
        assert location.condition is Condition.UNKNOWN


@pytest.mark.standalone_solr
def test_a_sink_restored_from_an_older_copy_is_noticed(location):
    stamp = location.deliver(SALT, BREAD)
    location.back_up()
    stamp = location.deliver(SALT, RYE, stamp=stamp)
    location.restore()
    with location.run(stamp) as sink:
        assert location.condition is not Condition.IN_STEP
        assert list(sink.differing([SALT, RYE])) == [RYE]


def test_a_sink_ahead_of_a_restored_store_is_noticed(location):
    old_stamp = location.deliver(SALT, BREAD)
    location.deliver(SALT, RYE, stamp=old_stamp)
    with location.run(old_stamp) as sink:
        assert location.condition is not Condition.IN_STEP
        assert list(sink.differing([SALT, BREAD])) == [BREAD]


def test_a_stamp_from_another_kind_of_sink_is_not_trusted(location):
    location.deliver(SALT)
    for stamp in ("7", "{}", "0123abcd"):
        with location.run(stamp):
            assert location.condition is not Condition.IN_STEP


def test_a_snapshot_that_was_only_touched_is_in_step_but_an_edited_one_is_not(tmp_path):
    location = SinkLocation({"file": "out.xml"}, tmp_path)
    stamp = location.deliver(BREAD)
    text = (tmp_path / "out.xml").read_bytes()
    for content, differing in [(text, []), (text.replace(b"Bread", b"Broad"), [BREAD])]:
        (tmp_path / "out.xml").write_bytes(content)
        with location.run(stamp) as sink:
            assert list(sink.differing([BREAD])) == differing
            assert (location.condition is Condition.IN_STEP) == (not differing)


def test_each_run_with_changes_leaves_a_numbered_file(tmp_path):
    location = SinkLocation({"changes": "out"}, tmp_path)
    stamp = location.deliver(stamp=location.deliver(SALT))
    (tmp_path / "out/00000001.jsonl").unlink()  # its reader has taken it
    location.deliver(deletion("a"), stamp=stamp)
    assert location.condition is Condition.IN_STEP
    files = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert files == {"00000002.jsonl": '{"id":"a","_deleted":true}\n'}
    with location.run(stamp):
        assert location.condition is Condition.UNKNOWN


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "one of: changes, file, index, opensearch, solr"),
        ({"sorl": "http://127.0.0.1/solr/a"}, 'Did you mean "solr"'),
        ({"solr": "http://127.0.0.1/solr/a", "own": "x"}, 'Did you mean "owns"'),
        ({"solr": "http://127.0.0.1/solr/a", "owns": " "}, '"owns" is empty'),
        ({"solr": "127.0.0.1/solr/a"}, "must begin with http"),
        ({"solr": "http://127.0.0.1/solr/a", "file": "a"}, "a sink of their own"),
        ({"opensearch": "http://127.0.0.1:9200/"}, "name one index"),
        ({"opensearch": "http://127.0.0.1:9200/a*"}, "name one index"),
        ({"file": ["a"]}, '"file" must be text'),
        ({"file": ""}, '"file" is empty'),
        ({"file": "."}, "is a folder"),
        ({"file": "a", "format": "jsonlines"}, 'Did you mean "jsonl"'),
        ({"index": "a", "owns": "x"}, 'no setting "owns"'),
    ],
)
def test_a_mistake_in_a_sinks_table_is_named(tmp_path, settings, message):
    with pytest.raises(ConfigError, match=message):
        open_sink(settings, tmp_path, OPEN)
