import pytest

from regesta.editor.collection import RecordQuery, draft_statistics, find_record, plan_of
from regesta.editor.draft import Draft

CSV = "no,name,kind,note\n1,Jug,pot,\n2,,tool,\n3,Weir lock,pot;tool,old\n,Lost,pot,\n"
SAVED = """format = "csv"
[fields]
id = 'no | prefix("o-")'
title = 'name | first'
"""
EDITED = SAVED.replace("name | first", 'name | replace(" lock") | first') + (
    "aside = { from = 'note', hidden = true }\n"
    """credit = 'kind | split(";") | lookup("kinds", keep=true)'\n[tables.kinds]\npot = 'Pot'\n"""
)


@pytest.mark.parametrize(
    ("query", "after", "found"),
    [
        (RecordQuery("text", "WEIR"), 1, 3),
        (RecordQuery("id", "o-2"), 3, 2),
        (RecordQuery("id", "jug"), 3, 1),
        (RecordQuery("filled", "aside"), 1, 3),
        (RecordQuery("text", "sluice"), 1, None),
        (RecordQuery("source", "note"), 3, 3),
        (RecordQuery("changed", "title"), 1, 3),
        (RecordQuery("empty", "title"), 2, 2),
        (RecordQuery("rejected", "id"), 1, 4),
        (RecordQuery("rejected", "title"), 1, None),
        (RecordQuery("violation"), 1, 3),
    ],
)
def test_a_search_wraps_round_to_the_next_record_of_a_kind(editing, query, after, found):
    assert find_record(editing("a.csv", CSV, SAVED).workspace, Draft(EDITED), query, after) == found


def test_the_statistics_count_unread_fields_empty_targets_violations_and_misses(editing):
    failing = "[[example]]\nrecord.no = 1\nexpect.id = 'other'\n"
    draft = Draft(EDITED.replace("'note'", "'no'") + failing)
    found = draft_statistics(editing("a.csv", CSV, SAVED).workspace, draft, None)
    (misses,) = found.profile.mapping.lookup_misses
    assert [each.selector for each in found.profile.formats[0].unread] == ["note"]
    assert [found.filled[name] for name in ("id", "title", "images.url")] == [3, 2, 0]
    assert [(each.field, each.count) for each in found.violations] == [("credit", 1)]
    assert [(each.value, each.count) for each in misses.commonest] == [("tool", 2)]


def test_the_plan_for_a_file_compares_the_draft_with_the_saved_mapping(editing):
    plan = plan_of(editing("a.csv", CSV, SAVED).workspace, Draft(EDITED))
    (example,) = plan.fields["title"].changed.examples
    assert (plan.updated.count, plan.fields["credit"].gained.count, plan.rejects) == (3, 3, {})
    assert (example.id, example.old, example.new) == ("o-3", "Weir lock", "Weir")
