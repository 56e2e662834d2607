import gzip
import socket
import ssl
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
import trustme

from regesta import net
from regesta.errors import ConfigError
from regesta.version import VERSION
from support.web import Answer, WebServer, in_turn


def fetch(*answers, accept=None, **options):
    """The body or the error that these answers lead to, and the waits on the way."""
    waits = []
    with (
        WebServer(in_turn(*answers)) as server,
        net.Client(server.url, sleep=waits.append, **options) as client,
    ):
        try:
            return client.request(accept=accept).body, waits
        except (net.TransientError, net.TerminalError) as error:
            return error, waits


@pytest.mark.parametrize("status", [500, 502, 504])
def test_a_server_error_is_tried_again(status):
    body, waits = fetch(Answer(status=status), Answer("fine"))
    assert (body, len(waits)) == (b"fine", 1)


def test_waits_grow_with_jitter_and_then_end():
    error, waits = fetch(Answer("<h1>Out of memory</h1>", 500))
    assert isinstance(error, net.TransientError)
    assert 'answered 500 Internal Server Error ("Out of memory")' in str(error)
    assert all(
        least < wait <= least * 1.25 for least, wait in zip((1, 2, 5, 12), waits, strict=True)
    )


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("after", ["7", "Sun, 01 Mar 2020 12:00:07 GMT"])
def test_retry_after_is_obeyed_by_the_servers_clock(status, after):
    headers = {"Retry-After": after, "Date": "Sun, 01 Mar 2020 12:00:00 GMT"}
    assert fetch(Answer(status=status, headers=headers), Answer("fine")) == (b"fine", [7])


def test_retry_after_means_nothing_under_another_status():
    headers = {"Retry-After": "86400"}
    body, waits = fetch(Answer("", 500, headers), Answer("fine", 200, headers))
    assert (body, [int(wait) for wait in waits]) == (b"fine", [1])


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "soon"}, {"Retry-After": "-5"}])
def test_a_busy_server_that_names_no_time_gets_minutes(headers):
    error, waits = fetch(Answer("", 503, headers))
    assert isinstance(error, net.TransientError)
    assert [int(wait // 60) for wait in waits] == [1, 2]


def test_a_server_that_is_busy_for_ever_is_given_up():
    error, waits = fetch(Answer("", 503, {"Retry-After": "1"}))
    assert (type(error), waits) == (net.TransientError, [1] * 8)


def test_a_long_wait_is_left_to_a_later_run():
    error, waits = fetch(Answer("", 429, {"Retry-After": "86400"}))
    assert waits == []
    assert round((error.until - datetime.now(UTC)).total_seconds() / 3600) == 24


@pytest.mark.parametrize("status", [400, 401, 403, 404, 413])
def test_a_refusal_is_not_repeated(status):
    error, waits = fetch(Answer("no", status))
    assert (type(error), error.reply.status, waits) == (net.TerminalError, status, [])


def test_the_caller_may_find_an_answer_under_any_status():
    assert fetch(Answer("why", 500), accept=lambda reply: reply.body == b"why") == (b"why", [])


def test_a_reply_that_stays_cut_comes_with_the_error():
    error, waits = fetch(Answer("0123456789", hang_up_at=4))
    assert (error.reply.body, len(waits)) == (b"0123", 4)


def test_the_size_limit_holds_after_decompression():
    packed = Answer(gzip.compress(b"x" * 5000), headers={"Content-Encoding": "gzip"})
    assert fetch(packed, reply_bytes=5000)[0] == b"x" * 5000
    assert "sent over 4,999 bytes" in str(fetch(packed, reply_bytes=4999)[0])


def test_compression_within_compression_is_refused():
    packed = Answer(gzip.compress(gzip.compress(b"x")), headers={"Content-Encoding": "gzip, gzip"})
    assert "compression that was not asked for" in str(fetch(packed)[0])


def test_a_silent_server_times_out():
    retries = net.RetryPolicy(timeout=0.05, no_answer=())
    with (
        WebServer(lambda request: time.sleep(0.5) or Answer()) as server,
        net.Client(server.url, retries=retries) as client,
        pytest.raises(net.TransientError, match="did not answer in time"),
    ):
        client.request()


def test_a_refused_connection_fails_within_seconds():
    waits = []
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with (
            net.Client(url, sleep=waits.append) as client,
            pytest.raises(net.TransientError, match="cannot be reached"),
        ):
            client.request()
    assert sum(waits) < 2


def test_credentials_follow_a_redirect_only_within_the_origin():
    with WebServer(in_turn(Answer("there"))) as other:
        moves = [Answer("", 302, {"Location": to}) for to in ("/moved", other.url)]
        with WebServer(in_turn(*moves)) as home:
            url = home.url.replace("//", "//ann:p%40ss@")
            secrets = {"headers": {"X-Key": "k"}, "query": {"key": "q"}}
            with net.Client(url, contact="ann@example.org", **secrets) as client:
                assert client.request().body == b"there"
    sent = [
        (request.headers["Authorization"], request.headers["X-Key"], request.query)
        for request in home.requests + other.requests
    ]
    assert sent == [("Basic YW5uOnBAc3M=", "k", {"key": "q"})] * 2 + [(None, None, {})]
    assert other.requests[0].headers["User-Agent"] == f"regesta/{VERSION} (ann@example.org)"


@pytest.mark.parametrize(("to", "words"), [("/", "in a circle"), ("mailto:a", "no web address")])
def test_a_redirect_that_leads_nowhere_is_refused(to, words):
    assert words in str(fetch(Answer("", 302, {"Location": to}))[0])


def test_a_private_certificate_needs_its_authority(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with WebServer(in_turn(Answer("safe")), tls) as server:
        with net.Client(server.url, ca_file=tmp_path / "ca.pem") as client:
            assert client.request().body == b"safe"
        with net.Client(server.url) as client, pytest.raises(net.TerminalError, match="ca_file"):
            client.request()


def test_a_home_made_authority_is_accepted_under_pythons_strict_check(tmp_path, monkeypatch):
    def openssl(command):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)

    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    openssl(f"req -x509 {new_key} -subj /CN=Library -keyout ca.key -out ca.pem")
    openssl(f"req {new_key} -subj /CN=solr -keyout key -out request")
    openssl("x509 -req -in request -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out pem")
    tls, usual = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context
    tls.load_cert_chain(tmp_path / "pem", tmp_path / "key")

    def as_in_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    with (
        WebServer(in_turn(Answer("safe")), tls) as server,
        net.Client(server.url, ca_file=tmp_path / "ca.pem") as client,
    ):
        assert client.request().body == b"safe"


@pytest.mark.parametrize(
    ("host", "is_issuer", "cure"),
    [("127.0.0.1", False, "ca.pem holds the authority"), ("solr.example", True, "Write the host")],
)
def test_a_refused_certificate_names_its_own_cure(tmp_path, host, is_issuer, cure):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(tls)
    (authority if is_issuer else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        WebServer(in_turn(Answer("safe")), tls) as server,
        net.Client(server.url, ca_file=tmp_path / "ca.pem") as client,
        pytest.raises(net.TerminalError, match=cure),
    ):
        client.request()


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("https://ann:p@ss@example.org/a?key=k&x=1", "https://example.org/a?key=***&x=***"),
        ("https://example.org/@ann/a", "https://example.org/@ann/a"),
        ("ann:pass@example.org", "example.org"),
    ],
)
def test_an_address_is_masked(url, masked):
    assert net.mask_url(url) == masked


def test_a_secret_is_hidden_in_a_path_and_in_an_echo():
    net.register_secret("open sesame")
    assert net.mask_url("https://example.org/open%20sesame/a") == "https://example.org/***/a"
    assert '("bad key ***")' in str(fetch(Answer("bad key open sesame", 401))[0])


@pytest.mark.parametrize("url", ["example.org/oai", "ftp://example.org", "http://ann:a/hush@host"])
def test_what_is_no_web_address_is_refused_without_its_password(url):
    with pytest.raises(ConfigError, match="no web address") as raised:
        net.parse_url(url)
    assert "hush" not in str(raised.value)


def test_a_header_cannot_span_lines():
    with pytest.raises(ConfigError, match='the header "X-Key" must be one line'):
        net.Client("http://127.0.0.1", headers={"X-Key": "a\r\nHost: b"})


def test_what_was_posted_is_let_go_without_the_garbage_collector():
    content = bytes(1_000)
    with WebServer(in_turn(Answer())) as server, net.Client(server.url) as client:
        holders = sys.getrefcount(content)
        client.request("POST", content=content)
        assert sys.getrefcount(content) == holders


@pytest.mark.parametrize(
    ("header", "link"),
    [
        ('</p?n=2>; rel="next last"', "/p?n=2"),
        ("</p?n=1>; rel=prev,</p?n=3>; REL=Next", "/p?n=3"),
        ('</p;session=7?ids=1,2>; rel="next"', "/p;session=7?ids=1,2"),
        ('</p?n=2>; title="n=2; of <9>"; rel="next"', "/p?n=2"),
        ('</p?n=2>; title="; rel=next"; rel="last"', None),
    ],
)
def test_the_next_link_is_found_however_it_is_spelt(header, link):
    with (
        WebServer(in_turn(Answer(headers={"Link": header}))) as server,
        net.Client(server.url) as it,
    ):
        assert it.request().links.get("next") == link
