"""What real repositories do, and what the harvest makes of it."""

import re
from pathlib import Path

import pytest

from regesta import net
from regesta.errors import ConfigError, InputError
from regesta.sources.oai.source import OaiSource, describe
from support.mirror import Mirror
from support.oai_server import OaiServer, recorded
from support.web import Answer

ALL = "1 2 3 4 5 6"


@pytest.fixture
def server():
    with OaiServer() as server:
        server.fill(6)
        yield server


@pytest.fixture
def mirror():
    return Mirror()


@pytest.fixture
def run(server, mirror):
    def run(**table):
        return mirror.run(OaiSource({"oai": server.url, **table}, Path(), run.waits.append))

    run.waits = []
    return run


def alter_page(server, number, change, times=1000):
    """Let `change(answer)` replace the answers for that page."""
    left = iter(range(1, times + 1))
    server.tamper = lambda page, _, answer: page == number and next(left, 0) and change(answer)


def with_token(answer, token):
    ending = f"<resumptionToken>{token}</resumptionToken>"
    return Answer(re.sub("<resumptionToken.*</resumptionToken>", ending, answer.body))


def test_a_page_that_repeats_for_ever_is_incomplete_and_moves_no_date(server, run, mirror):
    pages = []
    server.tamper = lambda page, _, answer: pages.append(answer) or pages[min(len(pages), 2) - 1]
    assert "the list does not end" in run()
    assert mirror.names == "1 2 3 4"
    server.tamper = lambda *_: None
    assert (run(), mirror.names) == (None, ALL)


def test_one_token_for_all_pages_is_followed_while_records_are_new(server, run, mirror):
    pages = []
    server.tamper = lambda page, _, answer: pages.append(answer)
    Mirror().run(OaiSource({"oai": server.url}, Path()))
    replay = iter([with_token(pages[0], "same"), with_token(pages[1], "same"), pages[2]])
    server.tamper = lambda *_: next(replay)
    assert (run(), mirror.names) == (None, ALL)


@pytest.mark.parametrize("content", ["<ListRecords/>", '<error code="noRecordsMatch"/>'])
def test_a_token_may_lead_to_an_empty_last_page(server, run, mirror, content):
    server.tamper = lambda page, _, answer: {
        3: with_token(answer, "past the end"),
        0: server.reply(content),
    }.get(page)
    assert (run(), mirror.names) == (None, ALL)


@pytest.mark.parametrize("ending", ["no token", "noRecordsMatch"])
def test_a_list_that_ends_early_sweeps_nothing(server, run, mirror, ending):
    run()
    if ending == "no token":
        alter_page(server, 2, lambda answer: with_token(answer, ""))
    else:
        alter_page(server, 3, lambda answer: server.error(ending))
    assert "ended after 4 of 6 records" in run(sweep_days=0)
    assert mirror.names == ALL


def test_a_small_gap_is_normal(server, run, mirror):
    alter_page(server, 1, lambda answer: Answer(answer.body.replace('Size="6"', 'Size="7"')))
    assert run() is None
    assert mirror.notices == ["a list was a little shorter than the server had announced"]


def test_a_size_that_is_always_wrong_can_be_ignored(server, run):
    alter_page(server, 1, lambda answer: Answer(answer.body.replace('Size="6"', 'Size="60"')))
    assert "set check_size = false" in run()
    assert run(check_size=False) is None


def test_an_expired_token_restarts_the_list_with_the_same_date(server, run, mirror):
    run()
    server.fill(6)
    server.requests.clear()
    alter_page(server, 3, lambda _: server.error("badResumptionToken"), times=1)
    assert (run(), "".join(mirror.read)) == (None, "1234123456")
    starts = [query["from"] for query in server.asked("ListRecords") if "from" in query]
    assert starts == ["2020-03-07T11:59:59Z"] * 2


@pytest.mark.parametrize("granularity", ["YYYY-MM-DD", "YYYY-MM-DDThh:mm:ssZ"])
@pytest.mark.parametrize("earliest", ["2020-01-01", "2020-03-06", "2030-01-01", "unknown"])
def test_tokens_that_keep_expiring_lead_to_date_windows(server, run, mirror, granularity, earliest):
    server.token_life, server.granularity, server.earliest = 1, granularity, earliest
    server.error_status = 422
    assert (run(), mirror.names) == (None, ALL)


def test_windows_that_cannot_shrink_are_incomplete(server, run):
    server.token_life = 1
    for item in server.items.values():
        item.datestamp = "2020-03-02T00:00:00Z"
    assert "its tokens expire" in run()


@pytest.mark.parametrize("status", [500, 502, 504])
def test_a_failing_page_is_retried_and_later_resumed(server, run, mirror, status):
    alter_page(server, 3, lambda _: Answer("", status), times=7)
    assert f"answered {status}" in run()
    assert (mirror.names, len(run.waits)) == ("1 2 3 4", 4)
    assert (run(), mirror.read) == (None, ["5", "6"])


@pytest.mark.parametrize("outdated", ["badResumptionToken", "noRecordsMatch", 400, 500])
def test_last_nights_token_may_be_refused_in_any_way(server, run, mirror, outdated):
    server.states_size = False
    alter_page(server, 2, lambda _: Answer("", 500))
    run()
    refusal = Answer("", outdated) if isinstance(outdated, int) else server.error(outdated)
    alter_page(server, 2, lambda _: refusal, times=5 if outdated == 500 else 1)
    assert (run(), mirror.names) == (None, ALL)


def test_a_server_that_fails_from_the_start_is_unreachable(server, run):
    alter_page(server, 1, lambda _: Answer(server.error("noRecordsMatch").body, 500))
    with pytest.raises(net.TransientError):
        run()


@pytest.mark.parametrize("status", [429, 503])
def test_a_short_retry_after_is_waited_for(server, run, mirror, status):
    alter_page(server, 2, lambda _: Answer("", status, {"Retry-After": "30"}), times=1)
    assert (run(), mirror.names, run.waits) == (None, ALL, [30])


def test_a_wait_of_a_day_is_remembered(server, run, mirror):
    alter_page(server, 2, lambda _: Answer("", 429, {"Retry-After": "86400"}), times=1)
    assert "asked to be left until" in run()
    server.requests.clear()
    assert "asked to be left until" in run()
    assert (server.requests, run.waits) == ([], [])
    mirror.state["not_before"] -= 86400
    assert (run(), mirror.read) == (None, ["3", "4", "5", "6"])


def test_an_empty_list_under_status_422_is_a_success(server, run, mirror):
    server.error_status = 422
    run()
    assert (run(), mirror.read) == (None, [])


def test_an_earliest_datestamp_that_is_too_late_loses_nothing(server, run, mirror):
    server.earliest = "2020-03-05T00:00:00Z"
    assert (run(), mirror.names) == (None, ALL)


def test_a_date_that_is_too_fine_is_sent_as_a_day(server, run, mirror):
    run()
    server.takes_seconds = False
    server.put(7)
    assert (run(), mirror.names) == (None, f"{ALL} 7")
    assert server.asked("ListRecords")[-1]["from"] == "2020-03-07"


@pytest.mark.parametrize("code", ["badArgument", "badVerb"])
def test_a_wrong_request_names_the_settings(server, run, code):
    alter_page(server, 1, lambda _: server.error(code))
    with pytest.raises(ConfigError, match=f'answered {code} .*"metadata_prefix"'):
        run()


CUTS = {
    "by the program": lambda answer: Answer(answer.body[: answer.body.index("Title 4")]),
    "on the wire": lambda answer: Answer(answer.body, hang_up_at=answer.body.index("Title 4")),
    "between records": lambda answer: Answer(answer.body[: answer.body.rindex("<record>")]),
}


@pytest.mark.parametrize("cut", [*CUTS.values(), lambda answer: Answer("")])
def test_a_page_that_breaks_off_is_fetched_again(server, run, mirror, cut):
    alter_page(server, 2, cut, times=1)
    assert (run(), "".join(mirror.read)) == (None, "123456")


@pytest.mark.parametrize("cut", CUTS)
def test_a_page_that_stays_cut_keeps_its_whole_records(server, run, mirror, cut):
    server.states_size = False
    alter_page(server, 2, CUTS[cut])
    assert "keeps breaking off" in run()
    assert (mirror.names, mirror.rejects) == ("1 2 3", [])
    server.tamper = lambda *_: None
    assert (run(), mirror.names) == (None, ALL)


def test_ill_formed_text_is_repaired_and_an_unreadable_record_rejected_alone(server, run, mirror):
    server.put(1, "Salt & pepper\x0b"), server.put(3, "<i>open"), server.put(4, "A &amp; B")
    alter_page(server, 2, lambda answer: Answer(answer.body + "<br />\n<b>Warning</b>: on line 3"))
    assert (run(), mirror.names, mirror.rejects) == (None, "1 2 4 5 6", ["oai:test:3"])
    assert (mirror.titles["1"].strip(), mirror.titles["4"]) == ("Salt & pepper", "A & B")
    assert mirror.repairs


def test_a_live_record_without_metadata_is_no_deletion(server, run, mirror):
    run()
    server.put(2, None)
    assert (run(sweep_days=0), mirror.rejects) == (None, ["oai:test:2"])
    assert mirror.titles["2"] == "Title 2"


def test_prefixes_may_be_declared_on_the_envelope(server, run, mirror):
    server.prefixes_on_envelope = True
    assert (run(), mirror.titles["6"], mirror.repairs) == (None, "Title 6", [])


@pytest.mark.parametrize("status", [200, 403])
def test_a_check_for_robots_stops_the_harvest(server, run, status):
    alter_page(server, 2, lambda _: Answer("<html><h1>Are you human?</h1></html>", status))
    with pytest.raises(
        (InputError, net.TerminalError), match=f"{status}.*human.*provider for access"
    ):
        run()
    assert run.waits == []


@pytest.fixture
def zenodo(shared):
    with recorded(shared / "data/oai/zenodo") as server:
        yield server


def test_zenodos_three_recorded_pages_are_kept_but_are_not_its_whole_list(zenodo, mirror):
    waits = []
    cause = mirror.run(OaiSource({"oai": zenodo.url}, Path(), waits.append))
    assert "ended after 9 of 8,091,628 records" in cause
    assert (len(mirror.read), waits) == (9, [])


def test_zenodos_tokens_that_lead_nowhere_keep_the_first_page(zenodo, mirror):
    source = OaiSource({"oai": zenodo.url, "set": "software"}, Path())
    with pytest.raises(net.TerminalError, match="not recorded"):  # the date windows
        mirror.run(source)
    assert len(set(mirror.read)) == 50


@pytest.mark.parametrize(
    ("table", "words"),
    [({"metadata_prefix": "XXX"}, "It offers: .*oai_dc"), ({"set": "XXX"}, 'has no set "XXX"')],
)
def test_zenodos_errors_under_422_name_the_setting(zenodo, mirror, table, words):
    with pytest.raises(ConfigError, match=words):
        mirror.run(OaiSource({"oai": zenodo.url, **table}, Path()))


def test_zenodo_is_described(zenodo):
    found = describe(zenodo.url)
    assert (found.identity["deletedRecord"], found.size, len(found.sample)) == ("no", 8091628, 3)
