from pathlib import Path

import pytest

from regesta.errors import ConfigError
from regesta.sources.registry import open_source


@pytest.mark.parametrize(("key", "kind"), [("oai", "OaiSource"), ("rest", "RestSource")])
def test_the_kind_is_told_by_its_key(key, kind):
    assert type(open_source({key: "http://127.0.0.1/"}, Path())).__name__ == kind


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"url": "x"}, "needs one of the keys files, oai, rest"),
        ({"oai": "x", "rest": "y"}, "cannot have both oai and rest"),
        ({"oai": 3}, '"oai" must be text in quotes'),
        ({"oai": "example.org/oai"}, "must begin with http://"),
    ],
)
def test_a_wrong_table_is_explained(table, words):
    with pytest.raises(ConfigError, match=words):
        open_source(table, Path())
