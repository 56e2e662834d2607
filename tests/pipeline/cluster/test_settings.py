import sys

import pytest

from regesta.errors import ConfigError
from regesta.pipeline.cluster.settings import cluster_settings

STORE = "postgresql://127.0.0.1/museum"


@pytest.fixture
def settings_of(plain_library):
    def read(store=STORE, **table):
        plain_library.settings |= {"cluster": table, "store": store}
        return cluster_settings(plain_library.project)

    return read


def test_without_a_broker_the_work_stays_here(settings_of):
    assert settings_of(in_flight=4) is None


def test_the_environment_overrides_the_file(settings_of, monkeypatch):
    monkeypatch.setenv("REGESTA_STORE", "postgresql://127.0.0.1/other")
    monkeypatch.setenv("REGESTA_BROKER", "amqps://ada:secret@queue.example/archive")
    settings = settings_of(store="store.sqlite", broker="${UNSET}")
    assert settings.store == "postgresql://127.0.0.1/other"
    assert settings.place == "amqps://queue.example:5671/archive"
    assert "secret" not in repr(settings)

    monkeypatch.setenv("REGESTA_BROKER", "")
    assert settings_of(broker="amqp://queue.example") is None


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("amqp://h", "amqp://h:5672/"),
        (" AMQP://ada:a;b@c@h:1// ", "amqp://ada:a%3Bb%40c@h:1/%2F"),
        ("amqp://ada:a%2Fb@[::1]/%2f", "amqp://ada:a%2Fb@[::1]:5672/%2F"),
    ],
)
def test_a_url_reaches_celery_with_nothing_to_misread(settings_of, written, meant):
    assert settings_of(broker=written).broker == meant


@pytest.mark.parametrize(
    "url", ["amqp://a:sec/ret@h", "amqp://a:1/secret@h", "amqp://a:sec#ret@h", "redis://:sec@h:1"]
)
def test_a_malformed_url_is_refused_and_not_repeated(settings_of, url):
    with pytest.raises(ConfigError, match=r"\[cluster\]: the broker must be one URL") as caught:
        settings_of(broker=url)
    assert "sec" not in str(caught.value).partition("[cluster]")[2]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"brokers": "amqp://h"}, 'Did you mean "broker"'),
        ({"broker": "${NO_SUCH_BROKER}"}, "NO_SUCH_BROKER is not set"),
        ({"broker": "amqp://h", "in_flight": 0}, '"in_flight" must be a whole number >= 1'),
        ({"broker": "amqp://h", "name": "my museum"}, '"name" may hold only'),
        ({"broker": "amqp://h", "store": "store.sqlite"}, "cannot share a SQLite file"),
    ],
)
def test_a_wrong_setting_names_its_cure(settings_of, table, message):
    with pytest.raises(ConfigError, match=message):
        settings_of(**table)


def test_a_missing_extra_gives_its_install_command(settings_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "celery", None)
    with pytest.raises(ConfigError, match=r"pip install .*\[cluster\]"):
        settings_of(broker="amqp://h")
