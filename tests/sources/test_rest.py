import json
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta import net
from regesta.errors import ConfigError, InputError
from regesta.model.harvest import AskAbsentKeys, Page, next_event
from regesta.sources.rest.source import RestSource
from support.mirror import Mirror
from support.rest_server import RestServer
from support.web import Answer, WebServer, in_turn

ALL = "1 2 3 4 5"
STYLES = {
    "usual link": {"rest": "/linked"},
    "named link": {"rest": "/linked", "next": "links.next", "record": "items"},
    "link header": {"rest": "/headed"},
    "cursor": {"rest": "/cursor", "cursor_param": "cursor", "cursor": "meta.after"},
    "offset": {"rest": "/plain", "offset_param": "start"},
    "page": {"rest": "/plain", "page_param": "page"},
    "ids": {"rest": "/ids", "record": "ids", "offset_param": "start", "detail": "objects/{id}"},
    "xml": {"rest": "/xml", "record": "object", "offset_param": "start", "total": "head/@hits"},
}


@pytest.fixture
def server():
    with RestServer() as server:
        server.fill(5)
        yield server


@pytest.fixture
def mirror():
    return Mirror()


def source(server, table):
    return RestSource(table | {"rest": server.url + table["rest"]}, Path(), lambda seconds: None)


@pytest.fixture
def run(server, mirror):
    return lambda style, **table: mirror.run(source(server, STYLES[style] | table))


@pytest.mark.parametrize("states_total", [True, False])
@pytest.mark.parametrize("style", STYLES)
def test_each_style_follows_the_list_until_it_is_empty(server, run, mirror, style, states_total):
    server.states_total = states_total
    assert (run(style), mirror.read) == (None, ALL.split())
    server.items.pop("2"), server.put(3, "New")
    assert (run(style), mirror.read, mirror.titles["3"]) == (None, ["1", "3", "4", "5"], "New")
    assert mirror.names == "1 3 4 5"
    server.items.clear()
    assert (run(style), mirror.names) == (None, "")


def test_a_short_page_is_not_the_end(server, run, mirror):
    sizes = iter([1, 3, 1, 1])
    server.tamper = lambda *_: setattr(server, "page_size", next(sizes))
    assert (run("offset"), mirror.read) == (None, ALL.split())


@pytest.mark.parametrize("style", ["offset", "usual link"])
def test_a_list_that_shrinks_on_the_way_is_read_again(server, run, mirror, style):
    server.tamper = lambda start, *_: start == 0 and server.items.pop("1", None) and None
    assert (run(style), mirror.read) == (None, ["1", "2", "4", "5", "3"])


@pytest.mark.parametrize("style", ["offset", "page", "ids"])
def test_an_absence_is_confirmed_when_the_list_shifts(server, run, mirror, style):
    server.states_total = False
    run(style)
    server.tamper = lambda start, *_: start == 0 and server.items.pop("1", None) and None
    assert run(style) is None
    assert {"2", "3", "4", "5"} <= set(mirror.titles)
    assert len(mirror.read) == len(set(mirror.read))


CAPS = {
    "empty": lambda server, request: server.page(request.path, {}, 99),
    "refused": lambda server, request: Answer("too deep", 400),
    "failing": lambda server, request: Answer("", 500),
    "repeated": lambda server, request: server.page(request.path, {}, 2),
    "error body": lambda server, request: Answer('{"error": "quota", "items": []}'),
}


@pytest.mark.parametrize("cap", CAPS)
@pytest.mark.parametrize("style", ["offset", "page", "cursor", "usual link", "xml"])
def test_a_capped_depth_is_incomplete_and_deletes_nothing(server, run, mirror, style, cap):
    run(style)
    server.tamper = lambda start, request, _: start >= 4 and CAPS[cap](server, request)
    assert "after 4 " in run(style)
    assert mirror.names == ALL


@pytest.mark.parametrize("cap", ["refused", "failing", "repeated", "error body"])
def test_a_cap_is_noticed_without_a_total(server, run, cap):
    server.states_total = False
    server.tamper = lambda start, request, _: start >= 4 and CAPS[cap](server, request)
    assert "after 4 records" in run("offset")


@pytest.mark.parametrize("states_total", [True, False])
@pytest.mark.parametrize("ending", ["repeat", 404])
def test_a_list_may_end_by_repeating_or_with_404(server, run, mirror, ending, states_total):
    server.states_total = states_total
    last = Answer("", 404) if ending == 404 else server.page("/plain", {}, 4)
    server.tamper = lambda start, *_: start > 4 and last
    assert (run("page"), mirror.read) == (None, ALL.split())


def test_a_cursor_may_stand_still_at_the_end(server, run, mirror):
    server.states_total = False
    server.tamper = lambda start, _, answer: Answer(answer.body.replace("null", '"c6"'))
    assert (run("cursor"), mirror.names, len(server.requests)) == (None, ALL, 4)


def test_missing_paging_settings_do_not_pass_for_a_whole_list(run):
    assert "ended after 2 of 5 records" in run("offset", offset_param=None)


def test_a_wrong_total_can_be_ignored(server, run):
    server.tamper = lambda start, _, answer: Answer(answer.body.replace('l": 5', 'l": 9'))
    assert "5 of 9" in run("offset")
    assert run("offset", total="") is None


@pytest.mark.parametrize(
    ("spelling", "since"),
    [(None, "2020-03-10T12:00:00Z"), ("unix", "1583841600"), ("%Y-%m-%d", "2020-03-10")],
)
def test_changes_are_asked_for_by_the_servers_clock_with_an_overlap(server, run, spelling, since):
    for _ in range(2):
        run("cursor", since_param="since", since_format=spelling)
    assert server.requests[3].query == {"since": since}


def test_between_sweeps_only_changes_are_read(server, run, mirror):
    run("offset", since_param="since")
    server.put(6), server.items.pop("1")
    assert (run("offset", since_param="since"), mirror.read) == (None, ["6"])
    assert (run("offset", since_param="since"), mirror.read) == (None, [])
    run("offset", since_param="since", sweep_days=0)
    assert mirror.names == "2 3 4 5 6"


def test_incomplete_changes_are_asked_for_again(server, run, mirror):
    run("cursor", since_param="since")
    server.put(6), server.put(7), server.put(8)
    server.tamper = lambda start, *_: start == 2 and Answer("", 500)
    assert "500" in run("cursor", since_param="since")
    server.tamper = lambda *_: None
    assert (run("cursor", since_param="since"), mirror.read) == (None, ["6", "7", "8"])


@pytest.mark.parametrize("style", ["offset", "ids", "xml"])
@pytest.mark.parametrize(("yes", "no", "value"), [(True, False, None), ("Gone", "live", "gone")])
def test_a_marker_deletes_its_record(server, run, mirror, style, yes, no, value):
    table = {"since_param": "since", "deleted": "state", "deleted_value": value}
    run(style, **table)
    server.put(2, state=yes), server.put(3, state=no)
    assert (run(style, **table), mirror.names) == (None, "1 3 4 5")


def test_one_failing_detail_costs_neither_its_neighbours_nor_its_last_version(server, run, mirror):
    run("ids")
    server.tamper = lambda _, request, __: request.path == "/objects/2" and Answer("", 500)
    assert "the record 2 cannot be fetched" in run("ids")
    assert (mirror.read, mirror.names) == (["1", "3", "4", "5"], ALL)


def test_an_id_stays_within_its_place_in_the_address(server, run):
    server.put("a/b?c")
    run("ids")
    assert "/objects/a%2Fb%3Fc" in [request.path for request in server.requests]


def test_keys_reach_only_the_configured_origin_and_are_kept_nowhere(server):
    with WebServer(in_turn(Answer('{"items": [{"id": 9}]}'))) as other:
        moved = Answer(json.dumps({"items": [{"id": 8}], "next": f"{other.url}/more"}))
        server.states_total = False
        server.tamper = lambda start, *_: start == 2 and moved
        table = {"rest": "/linked?wskey=url-secret", "headers": {"X-Auth": "header-secret"}}
        events = all_events(source(server, table))
    sent = [(r.query.get("wskey"), r.headers["X-Auth"]) for r in server.requests + other.requests]
    assert sent == [("url-secret", "header-secret")] * 2 + [(None, None)]
    assert "secret" not in repr(events)


def test_one_ill_formed_record_does_not_spoil_its_page(server, run, mirror):
    server.put(3, "<b>open")
    assert (run("xml"), mirror.rejects, mirror.read) == (None, [None], ["1", "2", "4", "5"])


@pytest.mark.parametrize("style", ["offset", "xml"])
@pytest.mark.parametrize(
    "body",
    ["<html><p>Are you human?</p></html>", '{"message": "no"}', '{"items": [{"id', "<error/>", ""],
)
def test_what_is_no_page_is_not_taken_for_an_empty_list(server, run, style, body):
    server.tamper = lambda *_: Answer(body)
    with pytest.raises(InputError, match="no whole list of records"):
        run(style)


def test_a_refused_key_fails_the_source(server, run):
    server.tamper = lambda *_: Answer("", 401)
    with pytest.raises(net.TerminalError, match="Check the login or key"):
        run("offset")


@pytest.mark.parametrize(
    ("style", "table", "words"),
    [
        ("offset", {"record": "item"}, 'Did you mean "items"?'),
        ("xml", {"record": "objet"}, "object"),
        ("offset", {"total": "hits"}, 'no number at total = "hits"'),
        ("offset", {"page_param": "p"}, "two ways of paging"),
        ("cursor", {"cursor": None}, '"cursor_param" needs the setting "cursor"'),
        ("ids", {"detail": "objects"}, "where the id goes"),
        ("usual link", {"next": "total"}, "not by a link"),
    ],
)
def test_a_wrong_setting_is_named(run, style, table, words):
    with pytest.raises(ConfigError) as raised:
        run(style, **table)
    assert words in str(raised.value)


def all_events(rest_source):
    """The events of a first harvest, in which no record can be absent."""
    stream, events, answer = rest_source.harvest({}), [], None
    while event := next_event(stream, answer):
        events.append(event)
        answer = [] if isinstance(event, AskAbsentKeys) else None
    return events


def test_expo_db_is_paged_by_fst_and_len(shared):
    record = json.loads((shared / "data/xcurator/expodb-record.json").read_text())
    records = [record | {"imdasid": number} for number in range(3)]

    def answer(request):
        page = records[int(request.query["fst"]) :][: int(request.query["len"])]
        return Answer(json.dumps({"head": {"numFound": 3}, "records": page}))

    with WebServer(answer) as server:
        table = {"rest": "/?mim=json&len=2", "record": "records", "offset_param": "fst"}
        events = all_events(source(server, table))
    pages = [each for each in events if isinstance(each, Page)]
    assert [json.loads(piece.data) for page in pages for piece in page.pieces] == records


def test_adlib_xml_is_read_with_its_total(shared, mirror):
    real = Answer((shared / "data/xcurator/tin-adlib.xml").read_bytes())
    end = Answer("<adlibXML><diagnostic><hits>329</hits></diagnostic></adlibXML>")
    table = {"rest": "/", "record": "recordList/record", "offset_param": "startfrom", "first": 1}
    with WebServer(in_turn(real, end)) as server:
        assert mirror.run(source(server, table | {"total": "diagnostic/hits"})) is None
    assert len(mirror.titles) == 329
    assert [request.query["startfrom"] for request in server.requests] == ["1", "330"]


def test_adlib_json_leaves_out_an_empty_list(mirror):
    pages = [
        {"recordList": {"record": [{"priref": 1}, {"priref": 2}]}, "diagnostic": {"hits": 2}},
        {"diagnostic": {"hits": 2}},
    ]
    table = {"rest": "/", "record": "adlibJSON.recordList.record", "offset_param": "startfrom"}
    with WebServer(in_turn(*(Answer(json.dumps({"adlibJSON": page})) for page in pages))) as server:
        assert (mirror.run(source(server, table)), mirror.names) == (None, "1 2")


@pytest.fixture(scope="module")
def lasting_server():
    with RestServer() as server:
        yield server


@settings(max_examples=30)
@given(
    style=st.sampled_from(sorted(STYLES)),
    nights=st.lists(st.tuples(st.integers(0, 6), st.lists(st.integers(-6, 6))), max_size=3),
)
def test_interrupted_harvests_end_with_the_servers_records(lasting_server, style, nights):
    server, mirror = lasting_server, Mirror()
    server.reset()
    server.fill(4)
    changes = source(server, STYLES[style] | {"since_param": "since", "deleted": "gone"})
    for events, edits in nights:
        mirror.run(changes, events)
        for number in edits:
            server.put(abs(number), f"At {server.now}", gone=number < 0)
    assert mirror.run(changes) is None
    live = {name: item["title"] for name, item in server.items.items() if not item.get("gone")}
    assert mirror.titles == live


@pytest.mark.parametrize("style", ["offset", "page", "cursor", "usual link"])
def test_an_empty_page_in_a_list_with_no_total_removes_nothing_unconfirmed(
    server, run, mirror, style
):
    server.states_total = False
    run(style)
    hiccups = [Answer('{"items": []}')]
    server.tamper = lambda start, *_: hiccups.pop() if start == 2 and hiccups else None

    assert (run(style), mirror.names, hiccups) == (None, ALL, [])


def test_a_list_with_no_total_that_ends_at_a_round_number_removes_nothing(server, run, mirror):
    server.states_total, server.page_size = False, 500
    server.fill(1_001)
    run("offset")
    server.tamper = lambda start, *_: Answer('{"items": []}') if start >= 1_000 else None

    assert "as if its depth were capped" in run("offset")
    assert len(mirror.titles) == 1_001


def rewrite(server, change):
    """Have `change(start, body)` give each page's JSON."""
    server.states_total = False
    server.tamper = lambda start, _, answer: Answer(
        json.dumps(change(start, json.loads(answer.body)))
    )


@pytest.mark.parametrize(
    "more", [{"has_more": True}, {"nextPageToken": "x"}, {"meta": {"next_cursor": "x"}}]
)
def test_a_first_page_that_says_more_follows_is_not_the_whole_list(server, run, mirror, more):
    run("offset")
    rewrite(server, lambda _, body: body | more)
    assert "that more follows" in mirror.run(source(server, {"rest": "/plain", "record": "items"}))
    assert mirror.names == ALL


@pytest.mark.parametrize(
    "gap",
    [{"timed_out": True}, {"_shards": {"failed": 1}}, {"responseHeader": {"partialResults": True}}],
)
def test_a_page_that_admits_gaps_removes_nothing(server, run, mirror, gap):
    run("offset", record="items")
    rewrite(server, lambda start, body: {"items": []} | gap if start else body)
    assert "lacks records" in run("offset", record="items")
    assert mirror.names == ALL


def test_a_total_that_is_only_a_lower_bound_does_not_end_the_list(server, run, mirror):
    run("offset", record="items")
    rewrite(server, lambda _, body: body | {"hits": {"total": {"value": 4, "relation": "gte"}}})
    counted = server.tamper
    server.tamper = lambda start, *it: counted(start, *it) if start < 4 else Answer("too deep", 400)
    assert "after 4 records" in run("offset", record="items")
    assert mirror.names == ALL


def test_a_list_must_reach_its_lower_bound_and_may_pass_it(server, run, mirror):
    def at_least(count):
        rewrite(server, lambda _, it: it | {"hits": {"total": {"value": count, "relation": "gte"}}})
        return run("offset", record="items", total="hits.total.value")

    assert (at_least(2), mirror.names) == (None, ALL)
    assert "of 500 records" in at_least(500)


def test_an_empty_page_that_says_more_follows_is_not_the_end(server, run, mirror):
    run("offset", record="items")
    rewrite(server, lambda start, body: {"items": [], "has_more": True} if start else body)
    assert "that more follows" in run("offset", record="items")
    assert mirror.names == ALL

    rewrite(server, lambda start, body: body | {"next_page": start + 1})
    assert run("offset", record="items") is None


def test_the_next_link_is_found_in_a_list_of_links(server, run, mirror):
    def listed(_, body):
        links = [{"rel": "self", "href": "/linked"}, {"rel": "next", "href": body["links"]["next"]}]
        return body | {"links": links}

    rewrite(server, listed)
    assert (run("usual link", record="items"), mirror.names) == (None, ALL)


def test_edits_arrive_after_a_clock_that_was_ahead_is_put_right(server, run, mirror):
    server.now += timedelta(days=400)
    run("offset", since_param="since")
    server.now -= timedelta(days=400)
    server.put(1, "Edited")

    assert (run("offset", since_param="since"), mirror.titles["1"]) == (None, "Edited")
    assert (run("offset", since_param="since"), mirror.read) == (None, [])


def test_records_that_are_pushed_past_a_small_cap_are_not_removed(server, run, mirror):
    server.states_total, server.page_size = False, 25
    server.fill(50)
    run("cursor")
    server.put(51), server.items.pop("1")

    assert "as if its depth were capped" in run("cursor")
    assert len(mirror.titles) == 51
