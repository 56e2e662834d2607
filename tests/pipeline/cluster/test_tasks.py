"""What happens to a batch that is lost, with no server."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import RegestaError
from regesta.model.record import Context, Place, Record, Reject
from regesta.pipeline.cluster.mapping import MappingKind, answer_to, read_task
from regesta.pipeline.cluster.tasks import PendingTask
from regesta.pipeline.mapper import map_and_pack
from regesta.pipeline.source_run import load_source_runs
from regesta.store.cluster_batches import BatchStatus, Inbox, Outbox
from regesta.store.packing import Packer


class Doubling:
    size = staticmethod(len)

    def cut(self, task, part):
        return task[part]

    def join(self, answers):
        return [each for answer in answers for each in answer]

    def name(self, task):
        return f"number {task[0]}"

    def reject(self, task, detail):
        return [detail]


@given(st.integers(0, 1500), st.sets(st.integers(0, 1500), max_size=5), st.randoms())
def test_only_the_items_that_crash_are_rejected_and_the_order_holds(size, poison, random):
    whole = PendingTask(Doubling(), list(range(size)))
    due, kills = [whole] if size else [], 7
    while due:
        pending = due.pop(random.randrange(len(due)))
        if kills and random.random() < 0.5:
            kills -= 1
            due += pending.after_loss("killed")
        elif poison & set(pending.task):
            due += pending.after_crash("poison")
        else:
            pending.answer = [2 * each for each in pending.task]

    assert whole.is_answered()
    assert whole.answer == ["poison" if n in poison else 2 * n for n in range(size)]


def test_workers_that_keep_vanishing_stop_the_work_and_blame_no_record():
    pending = PendingTask(Doubling(), [4])
    for _ in range(7):
        assert pending.after_loss("killed") == [pending]
    with pytest.raises(RegestaError, match=r"only number 4 \(killed\).*nothing is rejected"):
        pending.after_loss("killed")
    assert not pending.is_answered()


def test_a_task_gives_the_same_answer_after_encoding_and_decoding(plain_library):
    [source_run] = load_source_runs(plain_library.project)
    place = Place("caf\udce9.csv", 1)
    pieces = [
        Reject("unreadable", "", place, b"\xff"),
        Record(b'{"id": "a"}', Context("json"), place),
        Reject("too long", "", place, b"", key="k"),
        Record(b'{"id": "b"}', Context("json", parent="a"), place),
        Record(b"{}", Context("json"), place),
    ]
    task, kind = source_run.task(Packer(), pieces), MappingKind()
    results, _ = kind.unpack(answer_to(read_task(kind.pack(task)), source_run.job, None))

    assert [it.key for it in results] == [None, "a", "k", "b", None]
    assert [it.data for it in results] == [it.data for it in map_and_pack(task)[0]]


def test_a_batch_is_begun_once_and_keeps_its_first_answer(postgres):
    url = postgres.new_database()
    with (
        closing(Outbox(url)) as outbox,
        closing(Inbox(url, "first")) as first,
        closing(Inbox(url, "second")) as second,
    ):
        batch = outbox.post("mapping", b"task")
        with first.taking(batch) as taken, second.taking(batch) as repeated:
            assert (taken, repeated) == (("mapping", b"task"), None)
            second.answer(batch, BatchStatus.CRASHED, b"not its own")
            first.answer(batch, BatchStatus.DONE, b"answer")
        first.answer(batch, BatchStatus.CRASHED, b"late")
        with second.taking(batch) as late:
            assert late is None
        Outbox(url).close()  # another coordinator leaves what a living one has

        assert outbox.collect([batch], 0) == [(batch, "first", BatchStatus.DONE, b"answer")]
        assert outbox.collect([batch], 0) == []
