"""Status 0 and `healthy` mean that what the sources hold has reached the sinks and the visitors."""

from dataclasses import replace

import pytest

import regesta
from regesta.plugin import PlainSink, Refusal
from regesta.project.project import ProjectSink
from support.projects import MAPPING, books

FLAGGED = {"open": True, "fields": {"shown": {"role": "visible"}}}


def untitled(*numbers):
    return [{"id": f"b{n}"} for n in range(*numbers)]


def status_and_problems(library):
    """Of a run that has nothing new to tell: its exit status, and the problems that last."""
    library.run()
    report, status = library.run(), library.status()
    assert report.problems == status.problems
    assert status.as_dict()["healthy"] is (report.exit_status == 0)
    return report.exit_status, [problem.partition(".")[0] for problem in status.problems]


@pytest.mark.parametrize(
    ("records", "problem"),
    [
        (untitled(3), "every record is rejected"),
        ([*untitled(11), *books(11, 40)], "11 records are rejected, and it has 29 documents"),
    ],
)
def test_rejects_are_a_problem_while_they_are_all_or_many(library, records, problem):
    library.map_with(MAPPING)
    library.write("data/a.jsonl", records)
    assert status_and_problems(library) == (3, [f"source main: {problem}"])
    library.write("data/a.jsonl", [*untitled(2), *books(2, 40)])
    assert status_and_problems(library) == (0, [])


def test_a_mapping_that_rejects_every_record_is_a_problem_though_the_documents_stay(plain_library):
    plain_library.write("data/a.jsonl", books(3))
    plain_library.run()
    plain_library.map_with(MAPPING.replace("'title |", "'titel |"))
    assert status_and_problems(plain_library) == (3, ["source main: every record is rejected"])
    assert len(plain_library.documents()) == 3


def test_a_delivery_of_nothing_but_rejects_is_a_problem_however_large_the_source(library):
    library.map_with(MAPPING)
    library.sources["main"]["mode"] = "updates"
    library.write("data/1.jsonl", books(100))
    library.run()
    library.write("data/2.jsonl", untitled(11))
    assert status_and_problems(library) == (
        3,
        ["source main: every record of the last delivery is rejected"],
    )
    library.write("data/3.jsonl", books(100, 101))
    assert status_and_problems(library) == (0, [])


class Choosy(PlainSink):
    """A sink that refuses documents with a year."""

    place = "choosy"

    def write(self, documents):
        return [Refusal(n, "no year", "") for n, it in enumerate(documents) if b"year" in it.body]

    def stamp(self):
        return "same"

    def ids(self):
        return []

    def differing(self, documents):
        return []


@pytest.mark.parametrize(
    ("size", "refused", "problems"),
    [
        (3, 3, ["sink core: it refuses every document"]),
        (40, 11, ["sink core: it refuses 11 of 40 documents"]),
        (100, 11, ["sink core: it refuses every document that has changed lately"]),
        (100, 2, []),
    ],
)
def test_refusals_are_a_problem_while_they_are_all_or_many(library, size, refused, problems):
    project = replace(library.project, sinks=[ProjectSink("core", Choosy())])
    library.write("data/a.jsonl", books(size))
    regesta.run(project, jobs=1)
    library.write("data/a.jsonl", [*books(refused, year="1901"), *books(refused, size)])
    regesta.run(project, jobs=1)

    assert regesta.run(project, jobs=1).exit_status == (3 if problems else 0)
    assert [it.partition(".")[0] for it in regesta.status(project).problems] == problems


@pytest.mark.parametrize(
    ("records", "problem"),
    [
        (books(3, shown="Y"), '3 of 3 documents are hidden from visitors because "shown" has a'),
        ([*books(2, shown="Y"), *books(2, 3, shown="no")], "2 of 3 documents are hidden"),
        (books(3), '3 of 3 documents are hidden from visitors because they have no "shown"'),
        ([*books(11, shown="ja"), *books(11, 40, shown=True)], "11 of 40 documents are hidden"),
    ],
)
def test_an_unclear_flag_hides_at_once_and_is_a_problem(library, records, problem):
    library.settings["schema"] = FLAGGED
    library.write("data/a.jsonl", books(len(records), shown=True))
    library.run()
    library.write("data/a.jsonl", records)

    assert library.run().exit_status == 3
    with regesta.Catalogue(library.project) as catalogue:
        assert catalogue.get(["b0"]) == []
    assert status_and_problems(library)[1][0].startswith(f"source main: {problem}")
    library.write("data/a.jsonl", books(len(records), shown=False))
    assert status_and_problems(library) == (0, [])


def test_a_flag_that_the_schema_gains_is_checked_in_unchanged_documents(plain_library):
    plain_library.write("data/a.jsonl", books(3, shown="Y"))
    plain_library.run()
    plain_library.settings["schema"] = FLAGGED
    assert status_and_problems(plain_library)[0] == 3
    del plain_library.settings["schema"]
    assert status_and_problems(plain_library) == (0, [])


def test_many_documents_that_lose_their_flag_are_hidden_at_once_and_reported(plain_library):
    plain_library.settings["schema"] = FLAGGED
    plain_library.write("data/a.jsonl", books(40, shown=True))
    plain_library.run()
    plain_library.write("data/a.jsonl", [*books(30), *books(30, 40, shown=True)])

    assert plain_library.run().exit_status == 3
    assert "shown" not in plain_library.documents()["b0"]
    assert status_and_problems(plain_library) == (0, [])


def test_a_run_that_died_before_it_published_is_not_healthy(library):
    def die(stage):
        assert library.status().is_healthy  # while it is at work
        if stage.doing == "publishing":
            raise KeyboardInterrupt

    library.write("data/a.jsonl", books(2))
    library.run()
    library.write("data/a.jsonl", books(3))
    with pytest.raises(KeyboardInterrupt):
        regesta.run(library.project, jobs=1, on_stage=die)

    assert library.status().problems == ["the last run did not finish."]
    regesta.verify(library.project, repair=True)
    assert library.status().problems == ["the last run did not finish."]
    assert status_and_problems(library) == (0, [])


def test_rejects_of_a_removed_update_file_are_dropped_on_request(library):
    library.map_with(MAPPING)
    library.sources["main"]["mode"] = "updates"
    library.write("data/1.jsonl", books(3))
    library.write("data/2.jsonl", [*untitled(1), "{broken", *books(3, 4)])
    library.write("data/3.jsonl", untitled(5, 6))
    library.run()
    library.remove("data/2.jsonl")
    library.run()
    assert len(library.rejects()) == 3

    assert library.run("main").notes == ['Rejects of "main" dropped, as their files have gone: 2.']
    assert [reject.place.origin for reject in library.rejects()] == ["data/3.jsonl"]
    library.write("data/3.jsonl", books(6, 7))
    library.run()
    library.run("main")
    assert (library.rejects(), sorted(library.documents())) == ([], ["b0", "b1", "b2", "b3", "b6"])
