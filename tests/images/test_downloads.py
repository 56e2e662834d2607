"""Every server here is one that the test starts on loopback."""

import json
import ssl
import time

import pytest
import trustme

import regesta as api
from regesta.images import download
from regesta.images.download import PRIVATE
from regesta.net import RetryPolicy
from support.images import Museum, faults, picture
from support.serving import application
from support.web import Answer, WebServer, in_turn

JUG = picture()
FAILED = "its server failed; the next run asks again"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(download, "_RETRIES", RetryPolicy((), (), (), (), timeout=30))


@pytest.fixture
def server():
    with WebServer(lambda request: Answer(JUG)) as server:
        yield server


@pytest.fixture
def museum(tmp_path):
    return Museum(tmp_path, download=True, allow_private=["127.0.0.1"])


def paths(server):
    return [request.path for request in server.requests]


def test_nothing_is_downloaded_unless_asked_for_and_the_count_comes_first(
    tmp_path, server, regesta
):
    museum = Museum(tmp_path, allow_private=["127.0.0.1"], contact="it@museum.example")
    museum.hold(a=f"{server.url}/a", b=f"{server.url}/b", c=f"{server.url}/a")
    host = server.url.removeprefix("http://")
    assert f'hosts = ["{host}"]' in museum.run().images.notes[0]
    assert museum.kinds("a") == ["elsewhere"]
    asked = regesta("images", "--download")
    assert (asked.status, server.requests) == (2, [])
    assert asked.stderr.startswith(f"To download: 2 images on 1 host.\n  2 on {host}\n")

    done = regesta("images", "--download", "--yes")
    assert (done.status, done.stdout) == (0, "served from here: 3\n")
    assert (paths(server), len(museum.copies())) == (["/a", "/b"], 1)
    assert server.requests[0].headers["User-Agent"].endswith("(it@museum.example)")


def test_a_second_run_asks_for_nothing_not_even_for_what_was_missing(museum, server):
    server.answer = in_turn(Answer(JUG), Answer(status=404), Answer(JUG))
    museum.hold(a=f"{server.url}/a", b=f"{server.url}/b?key=hunter22")
    report = museum.run()
    assert report.images.faults["its server answered 404"].samples == [f"b: {server.url}/b?key=***"]
    museum.run()
    assert paths(server) == ["/a", "/b"]
    assert api.update_images(museum.project, lambda counts: True, retry=True).downloaded == 1
    assert museum.kinds("a", "b") == ["local", "local"]


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "2130706433"])
def test_a_private_address_is_not_reached_by_default(museum, server, name):
    del museum.images["allow_private"]
    museum.hold(a=server.url.replace("127.0.0.1", name) + "/a")
    assert (faults(museum.run()), server.requests) == ({PRIVATE: 1}, [])


def test_a_redirect_is_checked_like_a_link(museum, server):
    museum.images["allow_private"] = ["localhost"]
    with WebServer(lambda _: Answer(status=302, headers={"Location": server.url})) as allowed:
        museum.hold(a=allowed.url.replace("127.0.0.1", "localhost") + "/a")
        assert (faults(museum.run()), server.requests) == ({PRIVATE: 1}, [])
        assert allowed.requests[0].headers["Host"].startswith("localhost:")
        museum.images["allow_private"] = ["127.0.0.0/24"]
        assert museum.run().images.downloaded == 1


def test_a_certificate_is_checked_against_the_name_and_not_the_address(museum):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(museum.folder / "ca.pem")
    museum.images["ca_file"] = "ca.pem"
    with WebServer(lambda _: Answer(JUG), tls) as server:
        museum.hold(a=server.url.replace("127.0.0.1", "localhost"), b=server.url)
        museum.run()
    assert museum.kinds("a", "b") == ["local", "elsewhere"]


def test_a_download_is_bounded_in_bytes_and_pixels(museum, server):
    museum.images |= {"download_megabytes": 1, "megapixels": 1}
    bodies = [JUG + bytes(10**6), picture(1100, 1000), "<html>Log in</html>", b"", JUG]
    server.answer = in_turn(*map(Answer, bodies))
    museum.hold(a=[{"url": f"{server.url}/{n}"} for n in range(5)])
    report = museum.run()
    assert (report.images.downloaded, list(faults(report).values())) == (1, [1, 1, 2])
    assert "over 1,000,000 bytes" in report.images.faults["it cannot be fetched"].samples[0]


def test_a_failing_host_is_left_alone_and_the_next_run_goes_on(museum, server):
    server.answer = lambda request: Answer(JUG, 500 if request.path in "/1/2/3" else 200)
    museum.hold(a=[{"url": f"{server.url}/{n}"} for n in range(6)])
    report = museum.run()
    assert (report.exit_status, report.images.waiting, faults(report)) == (0, 2, {FAILED: 3})
    assert faults(museum.run()) == {}
    assert paths(server)[:6] == ["/0", "/1", "/2", "/3", "/4", "/5"]
    assert sorted(paths(server)[6:]) == ["/1", "/2", "/3"]


def test_a_host_that_asks_for_a_long_rest_gets_it(museum, server):
    server.answer = in_turn(Answer(status=429, headers={"Retry-After": "7200"}))
    museum.hold(a=f"{server.url}/a", b=f"{server.url}/b")
    assert (museum.run().images.waiting, paths(server)) == (1, ["/a"])


def test_there_is_a_pause_between_requests(museum, server):
    times = []
    server.answer = lambda request: times.append(time.monotonic()) or Answer(JUG)
    museum.images["pause"] = 0.4
    museum.hold(a=f"{server.url}/a", b=f"{server.url}/b")
    museum.run()
    assert times[1] - times[0] >= 0.4


def test_a_withheld_image_is_not_fetched_and_a_capped_one_is_shown_only_as_a_copy(museum, server):
    museum.images |= {"hosts": [server.url], "limits": {"no": "withheld", "small": 40}}
    museum.images["download"] = False
    museum.hold(a=[{"url": f"{server.url}/{it}", "rights_label": it} for it in ("no", "small", "")])
    museum.run()
    assert (museum.kinds("a"), paths(server)) == (["withheld", "withheld", "remote"], [])
    museum.images["download"] = True
    museum.run()
    assert (museum.kinds("a"), paths(server)) == (["withheld", "local", "remote"], ["/small"])


def test_a_iiif_service_is_downloaded_whole_in_either_wording(museum, server):
    server.answer = in_turn(Answer(status=400), Answer(JUG))
    museum.hold(a=f"{server.url}/a/info.json")
    assert museum.run().images.downloaded == 1
    assert paths(server) == ["/a/full/max/0/default.jpg", "/a/full/full/0/default.jpg"]


def test_an_image_on_the_institutions_iiif_server_is_measured_once_and_stays_there(museum, server):
    profile = "http://iiif.io/api/image/2/level1.json"
    info = {"@context": "http://iiif.io/api/image/2/context.json", "profile": [profile]}
    server.answer = in_turn(Answer(json.dumps(info | {"width": 3000, "height": 4000})), Answer("7"))
    museum.images["hosts"] = [server.url]
    museum.hold(a=[{"url": f"{server.url}/{it}", "iiif": f"{server.url}/{it}"} for it in "ab"])
    assert faults(museum.run()) == {"its info.json gives no size": 1}
    museum.run()
    assert (paths(server), museum.copies()) == (["/a/info.json", "/b/info.json"], [])
    assert [each.thumbnail(400) for each in museum.pictures("a")] == [
        f"{server.url}/a/full/300,/0/default.jpg",
        f"{server.url}/b/full/!400,400/0/default.jpg",
    ]
    with application(museum.project) as client:
        canvas = client.get("/iiif/objects/a/manifest.json").json()["items"][0]
    assert (canvas["width"], canvas["height"]) == (3000, 4000)
    assert canvas["items"][0]["items"][0]["body"]["service"] == [
        {"@id": f"{server.url}/a", "@type": "ImageService2", "profile": profile}
    ]
