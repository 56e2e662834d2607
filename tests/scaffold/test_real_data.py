"""From an empty folder to a hit, as a new user gets there."""

import gzip
from itertools import islice

import pytest


def part_of(file, folder):
    """Every tenth coin, or the first thousand catalogue records. The others stay whole."""
    if file.name == "coins-geo.jsonl.gz":
        with gzip.open(file) as lines:
            content = b"".join(islice(lines, 0, None, 10))
    elif file.name == "real-bibs.xml.gz":
        records = gzip.decompress(file.read_bytes()).split(b"</record>")
        content = b"</record>".join([*records[:1000], records[-1]])
    else:
        return file
    (part := folder / file.stem).write_bytes(content)
    return part


@pytest.mark.parametrize(
    ("name", "records", "words", "expected"),
    [
        ("marc/real-bibs.xml.gz", 1000, "concrete", {"source_id": "real_bibs"}),
        ("oai/fotothek-dc-europeana.xml", 31, "Dresden", {"source_id": "fotothek_dc_europeana"}),
        ("lido/kiel-medical.xml", 10, "Kiel", {"source_id": "kiel_medical"}),
        (
            "other/tate-artworks.csv.gz",
            4943,
            "messengers job misfortunes",
            {"id": "tate_artworks-1049", "years": [1825], "acno": "A00015"},
        ),
        (
            "other/coins-geo.jsonl.gz",
            7415,
            "1987.46.35",
            {"years": [268, 270], "point": "POINT(9.1881 45.4637)"},
        ),
    ],
)
def test_init_run_and_search_work(
    shared, regesta, tmp_path_factory, name, records, words, expected
):
    file = part_of(shared / "data" / name, tmp_path_factory.mktemp("data"))
    (source,) = regesta("init", file, "--json").documents[0]["sources"]
    run = regesta("run")
    best = regesta("search", words, "--json").documents[0]

    assert (source["records"], run.status) == (records, 0)
    assert f"sink index: {records:,} written." in run.stderr
    assert {name: best[name] for name in expected} == expected
