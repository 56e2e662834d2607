"""Harvesting a repository that keeps to the protocol."""

import json
import time
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import ConfigError
from regesta.sources.oai.source import OaiSource, describe
from support.mirror import Mirror
from support.oai_server import OaiServer
from support.web import Answer


@pytest.fixture
def server():
    with OaiServer() as server:
        yield server


def source(server, **table):
    return OaiSource({"oai": server.url, **table}, Path(), lambda seconds: None)


def harvested(server, **table):
    mirror = Mirror()
    assert mirror.run(source(server, **table)) is None
    server.requests.clear()
    return mirror


def test_a_first_harvest_identifies_sends_no_dates_and_follows_tokens(server):
    server.fill(5)
    mirror = Mirror()
    assert mirror.run(source(server, contact="ann@example.org")) is None
    assert mirror.names == "1 2 3 4 5"
    assert [list(request.query) for request in server.requests] == [
        ["verb"],
        ["verb", "metadataPrefix"],
        ["verb", "resumptionToken"],
        ["verb", "resumptionToken"],
    ]
    assert server.requests[0].headers["User-Agent"].endswith("(ann@example.org)")


@pytest.mark.parametrize(
    ("granularity", "since"),
    [("YYYY-MM-DDThh:mm:ssZ", "2020-03-04T11:59:59Z"), ("YYYY-MM-DD", "2020-03-03")],
)
def test_the_next_harvest_begins_one_unit_before_the_first_page(server, granularity, since):
    server.granularity = granularity
    server.fill(3)
    server.tamper = lambda page, *_: server.put(1, "Changed meanwhile") if page == 1 else None
    mirror = harvested(server)
    mirror.run(source(server))
    assert server.asked("ListRecords")[0] == {
        "verb": "ListRecords",
        "metadataPrefix": "oai_dc",
        "from": since,
    }
    assert mirror.titles["1"] == "Changed meanwhile"


def test_a_night_brings_additions_changes_and_deletions(server):
    server.fill(3)
    mirror = harvested(server)
    server.put(4), server.put(1, "New"), server.delete(2)
    assert mirror.run(source(server)) is None
    assert mirror.titles == {"1": "New", "3": "Title 3", "4": "Title 4"}
    assert mirror.read == ["1", "2", "4"]
    assert (mirror.run(source(server)), mirror.read) == (None, [])


def test_a_sweep_comes_weekly_and_finds_unreported_deletions(server, monkeypatch):
    server.fill(3)
    mirror, now = harvested(server), time.time()
    server.forget(2)
    for day, names in [(6, "1 2 3"), (7, "1 3")]:
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 86400 - 600)
        mirror.run(source(server))
        assert mirror.names == names


def test_a_sweep_fetches_a_record_that_was_never_delivered(server):
    server.fill(2)
    mirror = harvested(server)
    server.put(3)
    server.items["oai:test:3"].datestamp = "2001-01-01T00:00:00Z"
    mirror.run(source(server, sweep_days=0))
    assert mirror.names == "1 2 3"
    assert [query["identifier"] for query in server.asked("GetRecord")] == ["oai:test:3"]


def test_a_sweep_brings_a_change_that_the_server_showed_late(server):
    server.fill(3)
    mirror = harvested(server)
    server.put(1, "Late")
    late = server.items.pop("oai:test:1")
    server.put(4)
    mirror.run(source(server))
    server.items["oai:test:1"] = late
    assert (mirror.run(source(server)), mirror.titles["1"]) == (None, "Title 1")
    assert (mirror.run(source(server, sweep_days=0)), mirror.titles["1"]) == (None, "Late")


def test_a_record_that_a_shifting_list_skips_is_not_swept(server):
    server.fill(5)
    mirror = harvested(server)
    server.tamper = lambda page, request, _: (
        server.forget(1) if (page, request.query["verb"]) == (1, "ListIdentifiers") else None
    )
    assert mirror.run(source(server, sweep_days=0)) is None
    assert "3" in mirror.titles
    assert "a record was not listed but still exists, and is kept" in mirror.notices


@pytest.mark.parametrize(("left", "stays"), [("maps", "prints:dutch"), ("prints", "maps")])
def test_a_record_that_leaves_one_of_two_sets_stays(server, left, stays):
    both = {"set": ["maps", "prints"]}
    server.put(1, sets=[left, stays]), server.put(2, sets=[left]), server.put(3, sets=["other"])
    mirror = harvested(server, **both)
    assert mirror.names == "1 2"
    server.put(1, sets=[stays], left=(left,)), server.put(2, sets=["other"], left=(left,))
    mirror.run(source(server, **both))
    assert mirror.names == "1"
    assert harvested(server, **both).names == "1"


def test_a_record_that_leaves_its_set_unreported_is_swept(server):
    server.fill(2, sets=["maps"])
    mirror = harvested(server, set="maps")
    server.put(2, sets=["prints"])
    mirror.run(source(server, set="maps", sweep_days=0))
    assert mirror.names == "1"


def test_a_broken_set_does_not_hold_back_the_others(server):
    server.put(1, sets=["maps"]), server.put(2, sets=["prints"])
    server.tamper = lambda _, request, __: request.query.get("set") == "maps" and Answer("", 500)
    mirror, both = Mirror(), source(server, set=["maps", "prints"])
    assert "500" in mirror.run(both)
    server.put(3, sets=["prints"])
    mirror.run(both)
    assert mirror.read == ["3"]


def test_a_crashed_harvest_resumes_from_its_token(server):
    server.fill(6)
    mirror = Mirror()
    mirror.run(source(server), events=3)
    assert (mirror.run(source(server)), mirror.read) == (None, ["5", "6"])
    assert mirror.names == "1 2 3 4 5 6"


def test_a_resumed_first_harvest_is_followed_by_a_sweep(server):
    server.fill(5)
    mirror = Mirror()
    mirror.run(source(server), events=2)
    server.forget(1)  # which moves record 3 onto the page that is done
    mirror.run(source(server)), mirror.run(source(server))
    assert mirror.names == "2 3 4 5"


def test_another_set_or_prefix_starts_afresh_but_a_new_key_does_not(server):
    server.put(1, sets=["maps"]), server.put(2, sets=["prints"])
    mirror = harvested(server, oai=f"{server.url}?apikey=first-secret")
    mirror.run(source(server, oai=f"{server.url}?apikey=second-secret"))
    assert mirror.read == []
    assert {request.query["apikey"] for request in server.requests} == {"second-secret"}
    mirror.run(source(server, metadata_prefix="qdc"))
    assert mirror.read == ["1", "2"]
    mirror.run(source(server, set="maps"))
    assert mirror.names == "1"


def test_a_token_that_holds_the_key_is_not_stored(server):
    server.fill(3)
    mirror, keyed = Mirror(), source(server, query={"key": "token-secret"})
    mirror.run(keyed, events=2)
    assert "token-secret" not in json.dumps(mirror.state)
    assert (mirror.run(keyed), mirror.names) == (None, "1 2 3")


def test_an_address_pasted_with_a_request_gives_prefix_and_set(server):
    server.put(1, sets=["maps"]), server.put(2)
    pasted = f"{server.url}?verb=ListRecords&metadataPrefix=qdc&set=maps"
    assert harvested(server, oai=pasted).names == "1"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"metadata_prefix": "marc"}, 'no metadata_prefix "marc". It offers: oai_dc, qdc.'),
        ({"set": "print"}, 'no set "print". Did you mean "prints"?'),
        ({"sets": ["maps"]}, 'no setting "sets". Did you mean "set"?'),
        ({"sweep_days": -1}, '"sweep_days" must be a number >= 0'),
    ],
)
def test_a_wrong_setting_is_named(server, table, words):
    server.fill(1)
    with pytest.raises(ConfigError) as raised:
        harvested(server, **table)
    assert words in str(raised.value)


def test_a_set_is_refused_where_there_are_none(server):
    server.sets = []
    with pytest.raises(ConfigError, match=r'has no sets\. Remove the setting "set"'):
        harvested(server, set="maps")


def test_a_set_that_exists_may_be_empty(server):
    assert harvested(server, set="maps").titles == {}


def test_a_repository_is_described(server):
    server.fill(5)
    found = describe(server.url)
    assert (found.identity["repositoryName"], found.prefixes) == ("Test", ["oai_dc", "qdc"])
    assert (found.sets["maps"], len(found.sample), found.size) == ("Maps", 2, 5)


EDITS = st.tuples(
    st.sampled_from(["put", "put", "delete", "forget"]),
    st.integers(1, 7),
    st.sampled_from([["maps"], ["prints"], ["maps", "prints"], []]),
)


@pytest.fixture(scope="module")
def lasting_server():
    with OaiServer() as server:
        yield server


@settings(max_examples=40)
@given(
    nights=st.lists(st.tuples(st.lists(EDITS, max_size=4), st.integers(1, 14)), max_size=3),
    sets=st.sampled_from([[], ["maps"], ["maps", "prints"]]),
    token_life=st.sampled_from([None, 2]),
)
def test_interrupted_harvests_end_with_the_servers_records(
    lasting_server, nights, sets, token_life
):
    server, mirror = lasting_server, Mirror()
    server.reset()
    server.token_life = token_life
    server.fill(5, sets=["maps"])
    sweeping = source(server, set=sets, sweep_days=0)
    for edits, events in nights:
        mirror.run(sweeping, events)
        for action, name, own_sets in edits:
            server.put(name, f"At {server.now}", own_sets, deleted=action == "delete")
            if action == "forget":
                server.forget(name)
    for _ in range(2):  # a listing that spans the edits cannot know of them; the next one does
        mirror.run(sweeping)
    assert mirror.incomplete is None
    assert mirror.titles == {
        key.removeprefix("oai:test:"): item.title
        for key, item in server.items.items()
        if not item.deleted and (not sets or set(sets) & set(item.sets))
    }


def test_a_crash_after_any_event_is_made_good_by_one_run(server):
    sweeping = source(server, set=["maps", "prints"], sweep_days=0)
    for events in range(1, 18):
        server.reset()
        server.fill(4, sets=["maps", "prints"])
        mirror = Mirror()
        mirror.run(sweeping, events)
        assert (mirror.run(sweeping), mirror.names) == (None, "1 2 3 4")
        server.delete(1), server.forget(2), server.put(5, sets=["prints"])
        mirror.run(sweeping, events)
        assert (mirror.run(sweeping), mirror.names) == (None, "3 4 5")


@pytest.mark.parametrize("sets", [["maps"], ["maps", "prints"]])
def test_a_set_that_has_left_the_repository_is_not_swept(server, sets):
    server.fill(2, ["maps"])
    server.put(3, sets=["prints"])
    mirror = harvested(server, set=sets)
    before, server.sets = mirror.names, ["maps2", "prints"]
    server.put(1, sets=["maps2"]), server.put(2, sets=["maps2"])

    for sweep_days in (0, 7):
        problem = mirror.run(source(server, set=sets, sweep_days=sweep_days))
        assert 'has no set "maps". Did you mean "maps2"? Nothing is removed' in problem
        assert mirror.names == before

    server.sets.append("maps")
    server.put(1, sets=["maps"])
    assert (mirror.run(source(server, set=sets)), mirror.names) == (None, before.replace(" 2", ""))


def test_a_set_that_is_still_offered_may_become_empty(server):
    server.put(1, sets=["maps"])
    mirror = harvested(server, set="maps")
    server.forget(1)
    assert (mirror.run(source(server, set="maps", sweep_days=0)), mirror.names) == (None, "")


@pytest.mark.parametrize("days_ahead", [2, 400])
def test_edits_arrive_after_a_clock_that_was_ahead_is_put_right(server, monkeypatch, days_ahead):
    server.fill(3)
    monkeypatch.setattr(time, "time", lambda: server.now.timestamp() - ahead.total_seconds())
    server.now += (ahead := timedelta(days=days_ahead))
    mirror = harvested(server)
    server.now, ahead = server.now - ahead, timedelta()
    server.put(1, "Edited")
    server.now += timedelta(days=3)

    assert (mirror.run(source(server)), mirror.titles["1"]) == (None, "Edited")
    assert (mirror.run(source(server)), mirror.read) == (None, [])


def test_a_short_list_removes_nothing_that_cannot_be_looked_up(server):
    server.fill(4)
    mirror, answer = harvested(server), server.answer
    server.forget(4)

    def faulty(request):
        if request.query["verb"] == "GetRecord":
            return Answer("", 500)
        reply = answer(request)
        return Answer(reply.body.replace('completeListSize="3"', 'completeListSize="4"'))

    server.answer = faulty
    assert "nothing is removed" in mirror.run(source(server, sweep_days=0))
    assert mirror.names == "1 2 3 4"
    server.answer = answer
    assert (mirror.run(source(server)), mirror.names) == (None, "1 2 3")
