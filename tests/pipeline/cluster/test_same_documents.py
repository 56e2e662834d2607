"""Two workers, PostgreSQL and Solr give what a local run gives, whatever is killed on the way."""

import json
from contextlib import contextmanager

import pytest

from support.cluster import MAPPING
from support.postgres import running_postgres
from support.processes import until
from support.projects import books
from support.solr import schema_xml

FIELDS = '<dynamicField name="*" type="string" multiValued="true"/>'
SMALL_BATCHES = {"BATCH_RECORDS": 200, "TASK_RECORDS": 200}
LOCAL = {"REGESTA_STORE": "", "REGESTA_BROKER": ""}


def delivery(night):
    """Nine batches, the last of which comes to the gate after the first have been stored."""
    records = books(1700, note=f"night {night}", kind="a")
    for record in records:
        record["title"] += f", edition {night}"
    records[7] |= {"hidden": "yes"}
    records[8] |= {"kind": "z"}
    records[1650]["title"] = f"Gate {night}"
    return [*records[:1500], f'{{"night": {night}, "broken', *records[1500:]]


class Twins:
    """One project, run locally on SQLite and on the cluster, each into a core of its own."""

    def __init__(self, cluster, solr_core):
        self.cluster = cluster
        self.cores = solr_core(schema_xml(FIELDS)), solr_core(schema_xml(FIELDS))
        cluster.settings["sinks"] = {"solr": {"solr": "${CORE}"}}
        cluster.settings["cluster"] = {"in_flight": 2}

    def start(self):
        options = {"CORE": self.cores[1].url, "constants": SMALL_BATCHES}
        return self.cluster.start("run", "--report", "cluster.json", **options)

    @contextmanager
    def night(self, number):
        self.cluster.write("data/a.jsonl", delivery(number))
        run = self.start()
        yield run, self.cluster.await_arrival()
        self.compare()
        assert self.cores[1].documents("id:b1")[0]["title"] == [f"Book 1, edition {number}"]
        self.cluster.close_gate()

    def compare(self):
        run = self.cluster.start(
            "run", "-j1", "--report", "local.json", CORE=self.cores[0].url, **LOCAL
        )
        assert run.status() in (0, 3), run.output
        local, clustered = (it.documents(sort="id asc") for it in self.cores)
        assert len(local) == 1699
        assert clustered == local
        assert self.cluster.batches() == []

    def reports(self):
        folder = self.cluster.folder
        return [json.loads((folder / f"{it}.json").read_text()) for it in ("cluster", "local")]


@pytest.fixture
def own_postgres():
    with running_postgres() as server:
        yield server


def test_harvest_and_remapping_give_the_documents_and_the_report_of_a_local_run(cluster, solr_core):
    twins = Twins(cluster, solr_core)
    workers = cluster.workers(2)
    with twins.night(1) as (run, _):
        cluster.open_gate()
        assert run.status() == 3
    clustered, local = twins.reports()
    assert (clustered["written"], clustered["skipped"], clustered["rejected"]) == (1699, 1, 1)
    assert clustered["sources"] == local["sources"]

    cluster.map_with(MAPPING + "note = 'note | first'")
    run = twins.start()
    cluster.await_arrival()
    cluster.open_gate()
    assert run.status() == 0
    twins.compare()
    assert twins.cores[1].documents("id:b1")[0]["note"] == ["night 1"]

    for worker in workers:
        worker.kill()
    assert twins.start().status() == 0  # a quiet night needs no worker


def test_a_worker_the_coordinator_the_broker_and_the_database_are_killed_in_turn(
    own_postgres, open_cluster, solr_core
):
    cluster = open_cluster(own_postgres)
    twins = Twins(cluster, solr_core)
    workers = cluster.workers(2)

    with twins.night(1) as (run, worker):
        worker.kill()
        assert cluster.await_arrival(2) is not worker
        cluster.open_gate()
        assert run.status() == 3
        assert f":{worker.pid} lost it" in run.output
    workers = [it for it in workers if it is not worker] + cluster.workers(1)

    with twins.night(2) as (run, _):
        run.kill()
        left = set(cluster.batches())
        assert left
        run = twins.start()
        cluster.await_arrival(2)
        assert not left & set(cluster.batches())
        cluster.open_gate()  # so the first of the two answers comes late
        assert run.status() == 3

    with twins.night(3) as (run, _):
        cluster.broker.kill()
        try:
            run.await_saying("waiting, as the broker at amqp://127.0.0.1:")
        finally:
            cluster.broker.start()
        for worker in workers:
            worker.await_saying("takes from", times=2)
        cluster.open_gate()
        assert run.status() == 3

    with twins.night(4) as (run, worker):
        own_postgres.kill()
        assert run.status() == 1
        assert "cannot be used" in run.output
        cluster.open_gate()
        worker.await_saying("cannot be used")
        own_postgres.start()
        assert twins.start().status() == 3

    assert all(worker.is_running for worker in workers)
    until(lambda: cluster.queued() == 0)
