import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import regesta as api
from support.projects import MAPPING, Library, books, holds


def effects(plan):
    kinds = ("lost", "changed", "gained")
    counts = {(n, k): getattr(f, k).count for n, f in plan.fields.items() for k in kinds}
    return {key: count for key, count in counts.items() if count}


def edited(library, records, before, after):
    library.write("data/a.jsonl", records)
    library.map_with(before)
    library.run()
    library.map_with(after)
    return api.plan(library.project, jobs=1)


def test_a_plan_counts_by_field_and_gives_examples(library):
    records = [*books(3, lang="de", year="1901"), *books(3, 4, lang="EN", place="Orm")]
    before = MAPPING + "lang = 'lang | first'\nyear = 'year | first'"
    plan = edited(
        library, records, before, MAPPING + "lang = 'lang | upper | first'\nplace = 'place'"
    )

    assert effects(plan) == {("year", "lost"): 3, ("lang", "changed"): 3, ("place", "gained"): 1}
    assert plan.as_dict()["fields"]["lang"]["changed"]["examples"][0] == {
        "id": "b0",
        "old": "de",
        "new": "DE",
    }
    assert (plan.remapped, plan.updated.count, plan.holds) == ({"main": 4}, 4, [])


def test_a_plan_leaves_the_store_byte_for_byte(plain_library):
    edited(plain_library, books(3), MAPPING, MAPPING)
    store = plain_library.folder / ".regesta/store.sqlite"
    before = store.read_bytes()
    plain_library.map_with(MAPPING + "note = 'title'")

    assert api.plan(plain_library.project).updated.count == 3
    assert store.read_bytes() == before


def test_without_an_edit_the_plan_is_empty(plain_library, regesta):
    assert edited(plain_library, books(3), MAPPING, MAPPING).is_empty
    assert regesta("plan").stdout == "No document would change.\n"


def test_new_rejects_are_named_and_remove_nothing(plain_library):
    strict = MAPPING + "year = { from = 'year', required = true }"
    plan = edited(plain_library, books(2), MAPPING, strict)

    assert {cause: each.count for cause, each in plan.rejects.items()} == {
        'no value for the required field "year"': 2
    }
    assert (plan.removed.count, plan.is_empty) == (0, False)


def test_records_that_pass_through_can_be_given_a_mapping(plain_library):
    plain_library.write("data/a.jsonl", books(2, year="1901"))
    plain_library.run()
    plain_library.map_with(MAPPING)

    assert effects(api.plan(plain_library.project)) == {("year", "lost"): 2}


def test_the_command_shows_examples_and_the_hold(plain_library, regesta):
    edited(plain_library, books(120, year="1901"), MAPPING + "year = 'year | first'", MAPPING)
    done = regesta("plan", "-n", "1")

    assert done.status == 0
    assert done.stdout.splitlines()[:5] == [
        "main: 120 records mapped anew.",
        "120 documents would change, 0 would be added and 0 removed.",
        "",
        "year vanishes from 120 documents",
        '  b0  "1901" → nothing',
    ]
    assert 'would be held: main: "year" would vanish from 120 of 120' in done.stdout
    assert json.loads(regesta("plan", "--json").stdout)["held"] == 120


def test_a_long_value_is_shown_where_it_differs(plain_library, regesta):
    rule = MAPPING + "note = 'note | suffix(\"%s\") | first'"
    edited(plain_library, books(1, note="x" * 500), rule % "old", rule % "new")

    assert regesta("plan").stdout.splitlines()[-2:] == [
        '    - …xxxxxxxxxxxxxxxxxxxxold"',
        '    + …xxxxxxxxxxxxxxxxxxxxnew"',
    ]


RECORDS = st.lists(
    st.fixed_dictionaries(
        {"id": st.sampled_from("abcdefgh"), "code": st.sampled_from("abxyz")},
        optional={"title": st.sampled_from(["Weir", "lock"]), "year": st.integers(1, 2)},
    ),
    min_size=1,
    max_size=10,
)
MAPPINGS = st.tuples(
    st.just('format = "json"'),
    st.sampled_from(["", "", "skip.old = 'year | is(\"1\")'", "skip.all = 'id'"]),
    st.sampled_from(["fields.id = 'id'", "fields.id = 'id'", "fields.id = 'code'"]),
    st.sampled_from(
        [
            "",
            "fields.title = 'title | first'",
            "fields.title = 'title | upper | first'",
            "fields.title = { from = 'title', required = true }",
        ]
    ),
    st.sampled_from(["", "fields.year = 'year'", "fields.year = 'year else code'"]),
).map("\n".join)


def differences(before, after):
    found = Counter()
    for key in before.keys() & after.keys():
        old, new = before[key], after[key]
        for name in (name for name in {*old, *new} if old.get(name) != new.get(name)):
            found[name, "gained" if name not in old else "changed" if name in new else "lost"] += 1
    return dict(found)


def totals(before, after):
    updated = sum(before[key] != after[key] for key in before.keys() & after.keys())
    return len(after.keys() - before.keys()), updated, len(before.keys() - after.keys())


@pytest.mark.slow
@settings(max_examples=25)
@given(RECORDS, RECORDS, st.lists(MAPPINGS, min_size=4, max_size=4), st.booleans())
def test_the_run_does_exactly_what_the_plan_said(first, second, mappings, swapped):
    with tempfile.TemporaryDirectory() as folder:
        library = Library(Path(folder))
        library.settings["sinks"] = {"dump": {"file": "out.jsonl"}}
        library.sources["other"] = {"files": "more"}
        for source in library.sources.values():
            source["limits"] = {"more_than": 1}  # so that a few records are enough for a hold
        library.write("data/a.jsonl", first)
        library.write("more/a.jsonl", second)
        library.map_with(mappings[0])
        library.map_with(mappings[1], "other")
        library.run()
        before = library.documents()
        library.map_with(mappings[2])
        library.map_with(mappings[3], "other")
        if swapped:
            library.sources["main"] = library.sources.pop("main")

        plan = api.plan(library.project, jobs=1)
        assert library.documents() == before
        report = library.run()
        between = library.documents()
        library.run("main", "other")
        after = library.documents()

    assert holds(plan) == holds(report)
    assert (plan.added.count, plan.updated.count, plan.removed.count) == totals(before, after)
    assert plan.held == sum(totals(between, after))
    assert effects(plan) == differences(before, after)
    assert plan.rejects == report.records.causes
    assert plan.clashes.count == report.records.clashes.count
