import json
import signal

import pytest

from regesta.version import VERSION
from support.processes import until
from support.projects import books
from support.solr import free_port


def take_messages(cluster):
    with cluster.broker.channel() as channel:
        return list(iter(lambda: channel.basic_get(cluster.queue(), no_ack=True), None))


def publish(cluster, messages):
    with cluster.broker.channel() as channel:
        for message in messages:
            channel.basic_publish(message, routing_key=cluster.queue())


def test_with_no_worker_a_run_says_so_and_keeps_few_small_messages_waiting(cluster):
    cluster.settings["cluster"] = {"in_flight": 3}
    cluster.write("data/a.jsonl", books(4100))
    run = cluster.start("run").await_saying(
        'waiting for a worker on the queue "mapping". Start one: regesta worker --queue mapping'
    )
    batches = sorted(id for (id,) in cluster.batches())
    messages = take_messages(cluster)

    assert len(batches) == 3
    assert {it.content_type for it in messages} == {"application/json"}
    assert max(len(it.body) for it in messages) < 200
    assert {tuple(json.loads(it.body)[0]) for it in messages} == {(it, VERSION) for it in batches}

    cluster.workers(1)  # the messages are lost, so the run has to send them again
    assert run.status() == 0
    assert len(cluster.lines("out.jsonl")) == 4100


def test_repeated_and_late_deliveries_change_nothing(cluster):
    cluster.write("data/a.jsonl", [*books(1500), {"id": "g", "title": "Gate"}])
    run = cluster.start("run").await_saying("waiting for a worker")
    messages = take_messages(cluster)
    publish(cluster, messages * 3)
    cluster.workers(2)
    cluster.await_arrival()
    publish(cluster, messages)
    until(lambda: cluster.queued() == 0)
    cluster.open_gate()

    assert run.status() == 0
    assert "1,501 records read: 1,501 written." in run.output
    assert "sent again" not in run.output

    publish(cluster, messages)
    until(lambda: cluster.queued() == 0)
    assert "sink out: nothing to write" in cluster.finish("run")
    assert len(cluster.noted("arrivals")) == 1
    assert cluster.batches() == []


def test_the_workers_of_another_project_take_nothing(cluster, open_cluster, postgres):
    open_cluster(postgres, "other").workers(1)
    cluster.write("data/a.jsonl", books(1))
    run = cluster.start("run", constants={"_GRACE_SECONDS": 1})
    run.await_saying("waiting for a worker")
    assert cluster.queued() == 1

    run.signal_all(signal.SIGTERM)
    assert run.status() == 1
    assert (cluster.batches(), cluster.queued()) == ([], 0)


@pytest.mark.parametrize("command", ["run", "worker"])
def test_a_wrong_password_is_said_at_once(cluster, command):
    cluster.write("data/a.jsonl", books(1))
    wrong = cluster.broker.url.replace("@", "s@")
    output = cluster.finish(command, status=2, REGESTA_BROKER=wrong)
    assert f"the broker at amqp://127.0.0.1:{cluster.broker.port}/ cannot be used" in output
    assert "ACCESS_REFUSED" in output


def test_a_broker_that_stays_away_fails_the_run(cluster):
    cluster.settings["cluster"] = {"wait": 1}
    cluster.write("data/a.jsonl", books(1))
    away = cluster.broker.url.replace(str(cluster.broker.port), str(free_port()))
    output = cluster.finish("run", status=1, REGESTA_BROKER=away)
    assert "does not answer (Connection refused)." in output


def test_over_tls_the_certificate_and_its_name_are_checked(cluster):
    cluster.write("data/a.jsonl", books(1))
    url, trust = cluster.broker.tls_url, {"SSL_CERT_FILE": str(cluster.broker.authority)}
    by_number = url.replace("localhost", "127.0.0.1")
    assert "verify failed" in cluster.finish("worker", status=2, REGESTA_BROKER=url)
    assert "mismatch" in cluster.finish("worker", status=2, REGESTA_BROKER=by_number, **trust)

    cluster.workers(1, REGESTA_BROKER=url, **trust)
    assert "1 written" in cluster.finish("run", REGESTA_BROKER=url, **trust)
