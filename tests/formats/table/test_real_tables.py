import csv
import gzip
import io
import json

import pytest

from support.reading import read_as


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize(
    ("name", "separator", "count"),
    [
        ("other/tate-artworks.csv.gz", ",", 4943),
        ("other/tate-artists.csv", ",", 3532),
        ("dates.tsv", "\t", 398),
        ("oai/zenodo/index.tsv", "\t", 32),
    ],
)
def test_a_real_table_reads_as_it_does_when_its_dialect_is_known(shared, name, separator, count):
    data = content(shared / "data" / name)
    rows = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator)
    reading = read_as("csv", data)
    assert (len(reading.bodies), reading.rejects, reading.notices) == (count, [], [])
    assert reading.bodies == [{name: cell for name, cell in row.items() if cell} for row in rows]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("oai/fotothek-dswarm-output.jsonl", 31),
        ("marc/nonlatin-880.jsonl", 30),
        ("marc/marc-in-json-array.json", 2),
        ("xcurator/expodb-record.json", 1),
        ("xcurator/xcurator-output.json.gz", 10),
        ("other/tate-artworks.jsonl.gz", 4943),
        ("other/coins-geo.jsonl.gz", 74142),
        ("schemas/finc-example-documents.json", 5),
    ],
)
def test_real_json_gives_every_record(shared, name, count):
    reading = read_as("json", content(shared / "data" / name))
    assert (len(reading.bodies), reading.rejects, reading.notices) == (count, [], [])


def test_an_object_of_labels_is_one_record(shared):
    data = content(shared / "data/schemas/finc-formats.json")
    (body,) = read_as("json", data).bodies
    assert (len(body), body) == (94, json.loads(data))
