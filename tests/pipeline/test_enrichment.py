import shutil

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import regesta
from regesta.cli import group
from regesta.enrich.protocol import Failed, Made
from regesta.enrich.registry import ENRICHERS
from regesta.errors import ConfigError, UnreachableError
from regesta.model.schema import Field
from support.images import Museum, picture
from support.solr import schema_xml


class Shouter:
    """Writes the title in capitals, with the width of each picture."""

    batch_size = 2

    def __init__(self, table, folder, schema):
        self.version = table.get("version", 1)

    def fields(self):
        return [Field("shouts.text", multiple=True, public=True, roles=("text",))]

    def model(self, workplace):
        return f"shouter {self.version}"

    def input_of(self, subject):
        words = [subject.fields.get("title", ""), *(it.width for it in subject.images.values())]
        return " ".join(map(str, words)) or None

    def enrich(self, inputs, workplace):
        self.before(inputs)
        self.asked += inputs
        return [
            Failed("too quiet")
            if it == "psst"
            else Made({"shouts": [{"text": f"{it.upper()} v{self.version}"}]})
            for it in inputs
        ]


@pytest.fixture
def shouter(monkeypatch):
    kind = type("Fresh", (Shouter,), {"asked": [], "before": staticmethod(lambda inputs: None)})
    monkeypatch.setitem(ENRICHERS._loaded, "shouts", kind)
    return kind


def shouting(folder, store=None):
    museum = Museum(folder, store)
    museum.settings["enrich"] = {"shouts": {}}
    museum.settings["sinks"] = {"index": {"index": "index"}, "out": {"file": "all.jsonl"}}
    return museum


@pytest.fixture
def museum(tmp_path, store_location, shouter):
    return shouting(tmp_path, store_location)


def titled(**titles):
    return {id: {"title": title} for id, title in titles.items()}


def shouts(museum):
    """As the file sink has them."""
    return {it["id"]: it["shouts"][0]["text"] for it in museum.lines("all.jsonl") if "shouts" in it}


def fail_with(error, on=None):
    def before(inputs):
        if on is None or on in inputs:
            raise error

    return staticmethod(before)


def test_results_reach_the_sinks_and_an_input_is_worked_on_once(museum, shouter):
    museum.hold(**titled(a="jug", b="jug", c="bowl"))
    assert museum.run().enrichment.computed == {"shouts": 2}
    again = museum.run()

    assert shouts(museum) == {"a": "JUG v1", "b": "JUG v1", "c": "BOWL v1"}
    assert regesta.find(museum.project, "v1").total == 3
    assert shouter.asked == ["jug", "bowl"]
    assert (again.sinks["out"].written, again.enrichment.sinks) == (0, {})


def test_records_are_searchable_and_the_next_run_may_start_while_a_model_works(museum, shouter):
    seen = []

    def before(inputs):
        seen.extend([regesta.find(museum.project, "jug").total, museum.run().enrichment.notes])

    shouter.before = staticmethod(before)
    museum.hold(**titled(a="jug"))
    museum.run()

    assert seen == [1, ["Another process is still enriching this project."]]
    assert shouts(museum) == {"a": "JUG v1"}


def test_a_stopped_enricher_is_a_problem_until_it_goes_on(museum, shouter):
    museum.hold(**titled(a="jug", b="bowl", c="cup"))
    shouter.before = fail_with(UnreachableError("it is down"), on="cup")
    assert museum.run().exit_status == museum.status().last_run.exit_status == 3
    assert not museum.status().is_healthy
    status = museum.status().enrichers["shouts"]
    assert (status.done, status.pending, status.problem) == (2, 1, "it is down")

    shouter.before = fail_with(None, on="nothing")
    assert museum.run().enrichment.enrichers["shouts"].problem is None
    assert (len(shouts(museum)), shouter.asked) == (3, ["jug", "bowl", "cup"])


def test_an_input_that_crashes_the_enricher_does_not_stop_its_neighbours(museum, shouter):
    museum.hold(**titled(a="jug", b="bowl", c="cup"))
    shouter.before = fail_with(ValueError("bad shape"), on="jug")
    status = museum.run().enrichment.enrichers["shouts"]

    assert sorted(shouts(museum)) == ["b", "c"]
    assert (status.pending, status.problem) == (1, "ValueError: bad shape")


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        (lambda fields: fields["maker"], "cannot read it: KeyError in test_enrichment.py, line"),
        (lambda fields: fields.get("maker", object()), "input for it is not what JSON can hold"),
    ],
)
def test_a_document_that_the_enricher_cannot_read_is_at_fault(tmp_path, shouter, reading, cause):
    shouter.input_of = lambda self, subject: reading(subject.fields)
    museum = shouting(tmp_path)
    museum.fields["maker"] = {"public": True}
    museum.hold(a={"maker": "ada"}, b={"maker": "ben"})
    museum.run()
    museum.hold(a={"title": "jug"}, b={"maker": "ben"}, c={"maker": "cleo"})
    assert museum.run().exit_status == 0

    assert shouts(museum) == {"b": "BEN v1", "c": "CLEO v1"}
    for options in ({}, {"dry_run": True}, {"retry": True}):
        status = regesta.update_enrichments(museum.project, **options).enrichers["shouts"]
        ((said, count),) = status.faults.items()
        assert (status.done, status.pending, cause in said, count) == (2, 0, True, 1)

    del shouter.input_of  # its author has mended it
    regesta.update_enrichments(museum.project, retry=True)
    assert shouts(museum)["a"] == "JUG v1"


def test_a_restored_store_fills_the_sinks_and_asks_no_model(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.settings["sinks"]["table"] = {"file": "all.csv"}
    museum.hold(**titled(a="jug"))
    museum.run()
    regesta.backup(museum.project, tmp_path / "backup.sqlite")
    for folder in (".regesta", "index"):
        shutil.rmtree(tmp_path / folder)
    (tmp_path / "all.csv").unlink()
    regesta.restore(museum.project, tmp_path / "backup.sqlite")
    museum.run()

    assert (shouter.asked, regesta.find(museum.project, "v1").total) == (["jug"], 1)
    assert "JUG v1" in (tmp_path / "all.csv").read_text()
    assert regesta.verify(museum.project).exit_status == 0


def test_a_missing_library_names_the_command_that_installs_it(museum, shouter):
    museum.hold(**titled(a="jug"))
    shouter.before = fail_with(ModuleNotFoundError(name="spacy"))

    problem = museum.run().enrichment.enrichers["shouts"].problem
    assert problem.startswith("spacy is missing. Install it:")
    assert "[ai]" in problem


def test_an_unusable_input_is_tried_again_only_on_request(museum, shouter):
    museum.hold(**titled(a="psst"))
    museum.run()
    assert museum.run().enrichment.enrichers["shouts"].faults == {"too quiet": 1}
    assert shouter.asked == ["psst"]

    assert regesta.update_enrichments(museum.project, retry=True).computed == {"shouts": 1}


def test_the_documents_at_fault_are_listed_and_their_record_histories_say_so(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.hold(**titled(a="jug", b="psst", c="cup"))
    shouter.before = fail_with(UnreachableError("it is down"), on="cup")
    museum.run()

    def output(command, *arguments):
        return (
            CliRunner()
            .invoke(group, [command, *arguments, "-p", str(tmp_path)])
            .stdout.splitlines()
        )

    assert output("enrich", "--faults") == ["b  shouts: too quiet"]
    assert [it for id in "abc" for it in output("why", id) if "enricher" in it] == [
        "  enricher  shouts (shouter 1) done",
        "  enricher  shouts (shouter 1) at fault: too quiet",
        "  enricher  shouts (shouter 1) pending",
    ]


def test_a_dry_run_counts_the_work_of_a_new_model_and_changes_nothing(museum, shouter):
    museum.hold(**titled(a="jug", b="jug", c="psst"))
    museum.run()
    before = museum.documents()
    seen = []
    for table in ({}, {"version": 2}):
        museum.settings["enrich"]["shouts"] = table
        report = regesta.update_enrichments(museum.project, dry_run=True, retry=True)
        seen += [(it.done, it.pending, it.faults) for it in report.enrichers.values()]

    assert seen == [(2, 0, {"too quiet": 1}), (0, 3, {})]
    assert (museum.documents(), shouter.asked) == (before, ["jug", "psst"])


def test_a_long_enrichment_does_not_bring_back_the_schema_that_it_began_with(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.hold(a={"title": "jug", "description": "stolen"})

    def meanwhile(inputs):
        museum.fields["description"] = {"public": False}
        museum.run()

    shouter.before = staticmethod(meanwhile)
    museum.run()

    with regesta.Catalogue(museum.project) as catalogue:
        assert [catalogue.search(regesta.Query(it)).total for it in ("stolen", "v1")] == [0, 1]


def test_a_run_that_was_overtaken_enriches_nothing_that_is_private_by_now(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.hold(**titled(a="jug"))

    def meanwhile(stage):
        if "enrichment" in stage.doing:
            museum.fields["title"] = {"public": False}
            museum.run()

    regesta.run(museum.project, jobs=1, on_stage=meanwhile)
    assert (shouter.asked, shouts(museum)) == ([], {})


def test_an_outdated_value_goes_even_if_its_successor_cannot_be_made(museum, shouter):
    museum.hold(**titled(a="jug", b="bowl"))
    museum.run()
    shouter.before = fail_with(UnreachableError("it is down"))
    museum.hold(**titled(a="vase", b="bowl"))
    museum.run()
    assert shouts(museum) == {"b": "BOWL v1"}

    regesta.undo(museum.project)
    assert shouts(museum) == {"a": "JUG v1", "b": "BOWL v1"}


def test_nothing_hidden_or_private_is_worked_on_or_stays(museum, shouter):
    museum.hold(a={"title": "jug"}, b={"title": "secret", "shown": False})
    museum.run()
    museum.fields["title"] = {"public": False}
    museum.run()

    assert (shouter.asked, shouts(museum)) == (["jug"], {})


def test_another_model_does_all_again_and_going_back_costs_nothing(museum, shouter):
    museum.hold(**titled(a="jug"))
    seen = []
    for table in ({"shouts": {}}, {"shouts": {"version": 2}}, {}, {"shouts": {}}):
        museum.settings["enrich"] = table
        museum.run()
        seen.append(shouts(museum).get("a"))

    assert seen == ["JUG v1", "JUG v2", None, "JUG v1"]
    assert shouter.asked == ["jug", "jug"]


def test_a_picture_that_comes_or_changes_is_noticed_though_its_record_stays(museum):
    museum.hold(a={"title": "jug", "images": [{"url": "jug.png"}]})
    seen = []
    for width in (None, 80, 90):
        if width:
            museum.write("data/jug.png", picture(width))
        museum.run()
        seen.append(shouts(museum)["a"])

    assert seen == ["JUG v1", "JUG 80 v1", "JUG 90 v1"]


def test_a_field_of_the_project_s_own_is_not_taken_over(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.fields["shouts"] = {"type": "text"}
    with pytest.raises(ConfigError, match='fills "shouts", which the schema has'):
        museum.run()


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from("abc"), st.sampled_from(["jug", "cup"]), min_size=1),
            st.booleans(),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_whatever_went_before_a_good_run_ends_as_a_first_would(tmp_path_factory, shouter, nights):
    museum = shouting(tmp_path_factory.mktemp("nights"))
    for titles, is_down in [*nights, (nights[-1][0], False)]:
        shouter.before = fail_with(UnreachableError("it is down"), None if is_down else "none")
        museum.hold(**titled(**titles))
        museum.run("main")
        assert (
            shouts(museum).items() <= {id: f"{it.upper()} v1" for id, it in titles.items()}.items()
        )

    assert shouts(museum).keys() == titles.keys()


def test_an_enricher_s_field_may_be_made_private(tmp_path, shouter):
    museum = shouting(tmp_path)
    museum.fields["shouts"] = {"type": "object", "public": False}
    museum.hold(**titled(a="jug"))
    museum.run()

    with regesta.Catalogue(museum.project) as catalogue:
        assert "shouts" not in catalogue.get(["a"])[0].fields
    assert shouts(museum) == {"a": "JUG v1"}


def test_a_core_that_lacks_the_enricher_s_field_still_takes_the_record(
    tmp_path, shouter, solr_core
):
    fields = "".join(f'<field name="{it}" type="string"/>' for it in ("title", "shown"))
    core = solr_core(schema_xml(fields))
    museum = shouting(tmp_path)
    museum.settings["sinks"] = {"core": {"solr": core.url}}
    museum.hold(**titled(a="jug"))

    assert museum.run().enrichment.sinks["core"].refused == 0
    assert core.ids() == ["a"]
    assert regesta.verify(museum.project).exit_status == 0
