import os

import pytest

import regesta
from regesta.pipeline import mapper
from regesta.store import packing, tables
from support.projects import books, counts


@pytest.fixture
def mapped(monkeypatch):
    """The bytes of each record that was given to the mapping."""
    seen, map_batch = [], mapper.map_batch

    def watched(job, records):
        seen.extend(record.data for record in records)
        return map_batch(job, records)

    monkeypatch.setattr(mapper, "map_batch", watched)
    return seen


def test_a_file_with_the_same_content_is_not_read(library):
    path = library.write("data/a.jsonl", books(3))
    library.run()
    os.utime(path, (1, 1))
    report = library.run()

    assert (counts(report), report.sinks["index"].written) == ({}, 0)


def test_within_a_changed_file_only_new_bytes_are_mapped(library, mapped):
    library.write("data/a.jsonl", books(3))
    library.run()
    mapped.clear()
    library.write("data/a.jsonl", [{"id": "b9"}, *books(3)])

    assert counts(library.run()) == {"written": 1, "unchanged": 3}
    assert mapped == [b'{"id":"b9"}']


def test_a_renamed_file_is_not_mapped_again(library, mapped):
    path = library.write("data/a.jsonl", books(3))
    library.run()
    mapped.clear()
    path.rename(path.with_name("b.jsonl"))

    assert (counts(library.run()), mapped) == ({"unchanged": 3}, [])


def test_a_file_that_is_replaced_by_two_copies_survives_the_loss_of_either(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    library.remove("data/a.jsonl")
    library.write("data/b.jsonl", books(3))
    library.write("data/c.jsonl", books(3))
    library.run()
    library.remove("data/c.jsonl")

    assert (library.run().exit_status, len(library.documents())) == (0, 3)


def test_other_bytes_that_give_the_same_document_change_nothing(library):
    library.write("data/a.jsonl", ['{"id": "b0", "title": "Weirs"}'])
    library.run()
    library.write("data/a.jsonl", ['{"id": "b0", "title": " Weirs "}'])
    report = library.run()

    assert (counts(report), report.sinks["index"].written) == ({"unchanged": 1}, 0)


def test_the_store_does_not_grow_night_after_night(library, monkeypatch):
    monkeypatch.setattr("regesta.pipeline.run_report._RUNS_WITH_COUNTS", 5)

    def rows():
        with library.project.open_store() as store, store.reading() as transaction:
            kept = [table for table in tables.metadata.tables.values() if table is not tables.runs]
            return {table.name: transaction.count(table) for table in kept}

    sizes = []
    for night in range(9):
        library.write(f"data/{night}.jsonl", [*books(3, night=night), *books(3, 6)])
        if night:
            library.remove(f"data/{night - 1}.jsonl")
        library.run()
        sizes.append(rows())

    assert sizes[6] == sizes[8]
    assert sizes[8]["records"] == 6 + 3 * 5


def test_a_known_deletion_counts_as_deleted_only_if_it_deletes_again(plain_library):
    library, marker = plain_library, {"id": "b1", "_deleted": True}
    library.sources["main"]["mode"] = "updates"
    found = []
    for night, records in enumerate([books(2), [marker], [marker], books(1, 2), [marker]]):
        library.write(f"data/{night}.jsonl", [*records, {"id": f"n{night}"}])
        found.append(library.run().records.deleted)

    assert found == [0, 1, 0, 0, 1]


def test_records_that_waited_in_the_store_leave_the_count_of_unchanged_ones(plain_library):
    library = plain_library
    library.write("data/a.jsonl", books(3))
    library.run()
    library.write("data/b.jsonl", books(3, 5))
    library.run()
    regesta.undo(library.project, jobs=1)
    library.write("data/a.jsonl", books(3)[::-1])
    report = library.run()

    assert counts(report) == {"written": 2, "unchanged": 3}
    assert report.sources["main"].from_store == 2


def test_other_code_in_the_same_release_maps_the_records_again(plain_library, monkeypatch):
    plain_library.write("data/a.jsonl", books(3))
    plain_library.run()
    monkeypatch.setattr(packing, "code_digest", lambda *packages: "a later commit")

    assert counts(plain_library.run()) == {"unchanged": 3}
