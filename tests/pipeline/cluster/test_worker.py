import os
import shutil
import signal

import pytest

import regesta
from support.cluster import MAPPING
from support.processes import until
from support.projects import books


def test_a_record_that_kills_its_worker_is_rejected_and_its_neighbours_go_on(cluster):
    cluster.write("data/a.jsonl", [*books(700), {"id": "p", "title": "Poison"}, *books(700, 1200)])
    [worker] = cluster.workers(1)
    output = cluster.finish("run", status=3)

    assert "1,201 records read: 1,200 written, 1 rejected." in output
    [(_, reject)] = regesta.rejects(cluster.stored())
    assert (reject.cause, reject.detail, reject.place.number, reject.data.strip()) == (
        "it kills the process that works on it",
        "its process ended with signal 9 (SIGKILL)",
        701,
        b'{"id":"p","title":"Poison"}',
    )
    assert "lost it" not in cluster.finish("run")
    assert worker.is_running


def test_a_record_that_never_ends_is_rejected(cluster):
    cluster.write("data/a.jsonl", [{"id": "g", "title": "Gate"}])
    cluster.workers(1, constants={"LONGEST_BATCH": 0.6})
    assert "line 1: it took over 0.01 minutes" in cluster.finish("run", status=3)


def test_a_record_that_would_exhaust_the_container_is_rejected_unless_all_would(cluster):
    cluster.write("groups/worker/memory.max", f"{2**30}\n")
    own = cluster.write("groups/own", "0::/worker\n")
    cluster.workers(1, constants={"_OWN_GROUPS": own, "_GROUPS": str(own.parent)})
    cluster.write("data/a.jsonl", books(3, title="Glutton"))
    assert "give them more memory" in cluster.finish("run", status=1)
    assert list(regesta.rejects(cluster.stored())) == []

    cluster.write("data/a.jsonl", [*books(2), {"id": "g", "title": "Glutton"}])
    output = cluster.finish("run", status=3)

    assert "3 records read: 2 written, 1 rejected." in output
    assert "line 3: it ran out of memory" in output


def test_a_worker_that_dies_of_every_record_gets_none_rejected(cluster):
    cluster.write("data/a.jsonl", books(3))
    cluster.workers(1, POISON="Book")
    output = cluster.finish("run", status=1, constants={"_LOSSES_TO_STOP": 2})

    assert "The workers may be at fault, so nothing is rejected." in output
    assert list(regesta.rejects(cluster.stored())) == []


def test_a_batch_is_taken_back_from_a_frozen_worker(cluster):
    cluster.write("data/a.jsonl", [{"id": "g", "title": "Gate"}])
    [frozen] = cluster.workers(1)
    run = cluster.start("run", constants={"LONGEST_BATCH": 1})
    cluster.await_arrival().signal_all(signal.SIGSTOP)
    cluster.open_gate()
    run.await_saying(f":{frozen.pid} lost it: it does not answer")
    cluster.workers(1)
    assert run.status() == 0

    frozen.signal_all(signal.SIGCONT)
    frozen.signal_all(signal.SIGTERM)
    assert frozen.status() == 0
    assert cluster.lines("out.jsonl") == [{"id": "g", "title": "Gate"}]
    assert cluster.batches() == []


def test_killing_worker_after_worker_gets_no_record_rejected(cluster):
    cluster.write("data/a.jsonl", [{"id": "g", "title": "Gate"}])
    cluster.workers(4)
    run = cluster.start("run")
    for number in range(1, 4):
        cluster.await_arrival(number).kill()
    cluster.open_gate()

    assert run.status() == 0
    assert cluster.lines("out.jsonl") == [{"id": "g", "title": "Gate"}]


@pytest.mark.parametrize("to_all", [False, True], ids=["main process", "every process"])
def test_on_sigterm_a_worker_finishes_its_batch(cluster, to_all):
    cluster.write("data/a.jsonl", [{"id": "g", "title": "Gate"}])
    [worker] = cluster.workers(1, "-j", "2")
    run = cluster.start("run")
    cluster.await_arrival()
    (os.killpg if to_all else os.kill)(worker.pid, signal.SIGTERM)
    worker.await_saying("shutdown")
    cluster.open_gate()

    assert (worker.status(), run.status()) == (0, 0)
    assert "lost it" not in run.output
    assert cluster.lines("out.jsonl") == [{"id": "g", "title": "Gate"}]


def test_the_heartbeat_goes_on_during_a_batch(cluster):
    cluster.write("data/a.jsonl", [{"id": "g", "title": "Gate"}])
    cluster.workers(1, "--heartbeat", "alive")
    cluster.start("run")
    cluster.await_arrival()
    cluster.remove("alive")
    assert until((cluster.folder / "alive").exists)


def test_a_worker_with_another_mapping_refuses_and_the_run_says_so(cluster):
    cluster.settings["cluster"] = {"wait": 0}
    cluster.save()
    shutil.copytree(cluster.folder, cluster.folder / "old")
    cluster.workers(1, "old/regesta.toml")
    cluster.map_with(MAPPING + "note = 'note'")
    cluster.write("data/a.jsonl", books(2))
    output = cluster.finish("run", status=1)

    assert 'every worker refuses the work, as its mapping of "main" differs' in output
    assert list(regesta.published(cluster.stored())) == []


def test_what_an_older_worker_refuses_is_done_by_an_updated_one(cluster):
    cluster.workers(1, constants={"VERSION": "0.0.1"})
    cluster.write("data/a.jsonl", books(2))
    run = cluster.start("run").await_saying("refuses the work, as it has regesta 0.0.1, and the")
    shutil.copytree(cluster.folder, cluster.folder / "new", ignore=lambda *_: ["data"])
    cluster.workers(1, "new/regesta.toml")

    assert run.status() == 0
    assert len(cluster.lines("out.jsonl")) == 2


def test_a_queue_that_the_project_lacks_is_refused(cluster):
    output = cluster.finish("worker", "--queue", "maping", status=2)
    assert 'no queue "maping". Did you mean "mapping"?' in output
