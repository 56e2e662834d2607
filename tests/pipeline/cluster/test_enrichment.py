import json
import signal
from itertools import pairwise

import pytest

from support.images import picture
from support.projects import books


@pytest.fixture
def shouting(cluster):
    cluster.settings["enrich"] = {"shouts": {}}
    return cluster


def ingest(cluster, records):
    """Map them without workers, and leave the enrichment pending."""
    enrich = cluster.settings.pop("enrich")
    cluster.write("data/a.jsonl", records)
    cluster.finish("run", REGESTA_BROKER="")
    cluster.settings["enrich"] = enrich


def enricher_status(cluster):
    return json.loads(cluster.finish("status", "--json"))["enrichers"]["shouts"]


def test_each_worker_takes_only_its_queue_and_enrichment_without_one_stays_pending(shouting):
    records = [*books(700), *({"id": f"x{n}", "title": "Book 1"} for n in range(3))]
    shouting.write("data/a.jsonl", [*records, {"id": "q", "title": "psst"}])
    shouting.settings["cluster"] = {"wait": 1}
    shouting.workers(1, "--queue", "mapping")
    output = shouting.finish("run", status=3)

    assert "enricher shouts: 0 documents done, 704 pending" in output
    assert "no worker took the work within 1 s. Start one: regesta worker --queue shouts" in output
    assert (shouting.batches(), shouting.queued("shouts")) == ([], 0)

    del shouting.settings["cluster"]
    shouting.workers(2, "--queue", "shouts")
    assert "703 documents done\n  at fault, 1: too quiet" in shouting.finish("run")
    assert sum(int(call.split()[2]) for call in shouting.noted("calls")) == 701

    clustered = shouting.lines("out.jsonl")
    shouting.finish("run", REGESTA_BROKER="", REGESTA_STORE="")
    assert clustered == shouting.lines("out.jsonl")
    assert clustered[0] == {"id": "b0", "title": "Book 0", "shouts": [{"text": "BOOK 0"}]}


def test_an_input_that_kills_its_worker_is_at_fault_and_one_that_raises_stays_pending(shouting):
    ingest(shouting, [*books(12), {"id": "c", "title": "Poison"}, {"id": "d", "title": "Bug"}])
    shouting.workers(1, "--queue", "shouts", hazards="shouts")
    shouting.finish("enrich", status=1)

    assert enricher_status(shouting) == {
        "model": "loud",
        "done": 12,
        "pending": 1,
        "faults": {"it kills the process that works on it": 1},
        "problem": "KeyError: 'oops'",
    }


def test_on_sigterm_the_batch_in_hand_is_finished_and_no_other_is_begun(shouting):
    shouting.settings["cluster"] = {"in_flight": 1}
    ingest(shouting, [{"id": f"g{n}", "title": f"Gate {n}"} for n in range(25)])
    shouting.workers(1, "--queue", "shouts", hazards="shouts")
    run = shouting.start("run", constants={"_GRACE_SECONDS": 200})
    shouting.await_arrival()
    run.signal_all(signal.SIGTERM)
    shouting.open_gate()

    assert (run.status(), len(shouting.noted("calls"))) == (1, 1)
    assert "the run was stopped" in run.output
    assert enricher_status(shouting)["done"] == 10


def test_a_worker_with_another_model_refuses(shouting):
    ingest(shouting, books(2))
    shouting.workers(1, "--queue", "shouts", SHOUTER="hoarse")
    run = shouting.start("run").await_saying('its model is "hoarse", and the run has "loud"')
    assert shouting.noted("calls") == []

    shouting.workers(1, "--queue", "shouts")
    assert run.status() == 0
    assert "2 documents done" in run.output


def test_a_service_with_a_limit_is_asked_by_one_worker_at_a_time(shouting):
    shouting.settings["enrich"]["shouts"]["pause"] = 0.2
    ingest(shouting, books(50))
    shouting.workers(2, "--queue", "shouts")
    shouting.finish("enrich")

    calls = sorted(tuple(map(float, call.split())) for call in shouting.noted("calls"))
    assert len(calls) == 5
    assert min(later[0] - earlier[1] for earlier, later in pairwise(calls)) >= 0.2


@pytest.mark.parametrize("where", ["folder", "bucket"])
def test_a_worker_without_the_images_refuses_and_puts_no_document_at_fault(cluster, where, request):
    if where == "bucket":
        cluster.settings["images"] = {"copies": f"s3://{request.getfixturevalue(where).name}/own"}
    del cluster.sources["main"]["mapping"]
    cluster.settings["schema"]["fields"]["image"] = {"role": "image", "public": True}
    cluster.settings["enrich"] = {"colours": {}}
    cluster.write("data/red.png", picture())
    cluster.sources["main"]["files"] = "data/*.jsonl"
    ingest(cluster, books(1, image="red.png"))
    cluster.write("elsewhere/regesta.toml", cluster.save().read_text().replace("/own", "/other"))
    cluster.workers(1, "elsewhere/regesta.toml", "--queue", "colours")
    run = cluster.start("enrich").await_saying("refuses the work, as it lacks copies of images")
    cluster.workers(1, "--queue", "colours")

    assert run.status() == 0
    assert cluster.lines("out.jsonl")[0]["colours"][0]["names"] == ["red"]
