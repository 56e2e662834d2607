"""Marks that say what a test needs, so that `pytest -m solr` or `-m "not browser"` selects by it.

Most marks follow from a test's fixtures and parameters. The others are written by hand.
"""

from importlib.util import find_spec

import pytest

from support import unavailable

# The mark, the fixtures that imply it, and the parameters for which a fixture asks for those.
NEEDS = {
    "shared": ({"shared"}, set()),
    "solr": ({"solr", "dih_servers"}, {"solr", "finc", "own fields"}),
    "opensearch": ({"opensearch"}, {"opensearch"}),
    "postgresql": ({"postgres"}, {"postgresql"}),
    "mariadb": ({"mariadb_server", "dih_servers"}, {"mysql"}),
    "rabbitmq": ({"rabbitmq"}, set()),
    "redis": ({"redis_server"}, set()),
    "s3": ({"s3_server"}, {"bucket"}),
    "browser": ({"browser"}, set()),
    "npm": (set(), set()),
    "kubectl": (set(), set()),
    "ai": ({"tiny_siglip", "model_cache"}, set()),
}


def pytest_configure(config):
    for need in NEEDS:
        config.addinivalue_line("markers", f"{need}: see docs/development.md")
    config.addinivalue_line("markers", "standalone_solr: left out with --solr-cloud")
    config.addinivalue_line("markers", "slow: takes many seconds, so only CI runs it unasked")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("--solr-cloud"):
        items[:] = [item for item in items if not item.get_closest_marker("standalone_solr")]
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        given = {value for value in values if isinstance(value, str)}
        for need, (fixtures, parameters) in NEEDS.items():
            if fixtures.intersection(item.fixturenames) or parameters & given:
                item.add_marker(need)


def pytest_runtest_setup(item):
    if item.get_closest_marker("ai") and not find_spec("torch"):
        unavailable("the extra ai is not installed: make install")


@pytest.fixture(autouse=True)
def _marks_are_complete(request):
    """A fixture that is asked for while the test runs cannot be seen when it is collected."""
    yield
    used = {need for need, (fixtures, _) in NEEDS.items() if fixtures & {*request.fixturenames}}
    unmarked = [need for need in used if not request.node.get_closest_marker(need)]
    assert not unmarked, f"add pytest.mark.{unmarked[0]} to this test"
