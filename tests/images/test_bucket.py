"""Copies in S3-compatible storage."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import regesta
from regesta.images.bucket import FileCache
from regesta.store import images
from support.images import Museum, is_near, opened, picture
from support.s3 import KEY, SECRET
from support.serving import application

COLOURS = {"jug": (200, 40, 40), "lamp": (40, 200, 40), "tile": (40, 40, 200)}


@pytest.fixture
def museum(tmp_path, bucket):
    museum = Museum(tmp_path / "museum", copies=f"s3://{bucket.name}/town/images")
    for name, colour in COLOURS.items():
        museum.write(f"data/{name}.png", picture(colour=colour))
    museum.hold(**{name: f"{name}.png" for name in COLOURS})
    return museum


@pytest.fixture
def deaf_endpoint():
    """A port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def view(client, museum, id, width=20):
    return client.get(f"{museum.pictures(id)[0].service}/full/{width},/0/default.png")


def test_copies_go_to_the_bucket_and_are_served_and_enriched_from_it(museum, bucket, tmp_path):
    museum.settings["enrich"] = {"colours": {}}
    assert museum.run().images.prepared == 3
    assert [name[:12] for name in bucket.names()] == ["town/images/"] * 3
    assert list(museum.folder.rglob("*.tif")) == []
    names = [it["colours"][0]["names"] for it in museum.documents().values()]
    assert names == [["red"], ["green"], ["blue"]]

    shutil.rmtree(tmp_path / "cache")
    assert museum.run().images.prepared == 0
    with application(museum.project) as client:
        assert is_near(opened(view(client, museum, "lamp")).getpixel((5, 5)), COLOURS["lamp"])
        for name in bucket.names():
            bucket.remove(name)
        assert view(client, museum, "lamp", 30).status_code == 200  # from the cache
        assert view(client, museum, "jug").status_code == 503
        assert museum.run().images.prepared == 3
        assert view(client, museum, "jug").status_code == 200


def test_unused_copies_are_removed_and_no_other_file(museum, bucket, monkeypatch):
    digest = "ab" * 32
    others = [f"town/images-old/ab/{digest}.tif", "town/images/ab/notes.txt"]
    others += [f"town/images/other/ab/{digest}.tif"]
    for name in others:
        bucket.put(name)
    museum.run()
    museum.hold(jug="jug.png", lamp=[], tile=[])
    monkeypatch.setattr(images, "KEPT_SECONDS", -1)
    museum.run()
    cached = museum.pictures("jug")[0].facts.digest
    assert set(bucket.names()) == {*others, f"town/images/{cached[:2]}/{cached}.tif"}


def test_settings_take_the_place_of_the_variables(museum, bucket, monkeypatch, deaf_endpoint):
    endpoint = bucket.variables["AWS_ENDPOINT_URL"]
    monkeypatch.setenv("AWS_ENDPOINT_URL", deaf_endpoint)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    museum.images["copies"] = f"s3://{bucket.name}/"
    museum.images["s3"] = {"endpoint": endpoint, "access_key": KEY, "secret_key": SECRET}
    assert museum.run().images.prepared == 3
    assert [len(name) for name in bucket.names()] == [len("ab/.tif") + 64] * 3


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "the server says SignatureDoesNotMatch"),
        ("AWS_SECRET_ACCESS_KEY", "", "its keys are missing"),
        ("AWS_ENDPOINT_URL", "{}", "Could not connect"),
    ],
)
def test_images_wait_for_a_bucket_that_cannot_be_used_and_records_go_on(
    museum, monkeypatch, deaf_endpoint, variable, value, cause
):
    with monkeypatch.context() as patch:
        patch.setenv(variable, value.format(deaf_endpoint))
        report = museum.run()
    assert (report.records.written, report.images.waiting, report.images.faults) == (3, 3, {})
    assert cause in report.images.notes[0]
    assert museum.run().images.prepared == 3


@pytest.mark.parametrize("copies", ["s3:/museum", "s3://", "gs://museum", "s3://key:pw@museum"])
def test_an_address_that_is_no_bucket_does_not_become_a_folder(tmp_path, copies):
    with pytest.raises(regesta.ConfigError, match="must be a folder, or a bucket like"):
        regesta.load_project(Museum(tmp_path, copies=copies).save())


class CacheUser:
    """A cache of 1 MB, for files of 200 kB."""

    def __init__(self, folder):
        self.folder, self.cache, self.fetched = folder, FileCache(folder, 1), []

    def fetch(self, name, path):
        self.fetched.append(name)
        return path.write_bytes(name.encode().ljust(200_000))

    def read(self, name):
        with self.cache.temporary() as temporary:
            self.cache.link(f"ab/{name}.tif", temporary / "it", self.fetch)
            return (temporary / "it").read_bytes().strip()

    def cached(self):
        return sorted(path.stem for path in self.folder.glob("ab/*.tif"))


def test_the_cache_keeps_within_its_limit_what_was_last_used(tmp_path):
    cache_user = CacheUser(tmp_path)
    for age, name in enumerate("abcd"):
        cache_user.read(name)
        os.utime(tmp_path / f"ab/{name}.tif", (age, age))
    for name in "aef":
        cache_user.read(name)
    assert (cache_user.cached(), len(cache_user.fetched)) == (["a", "d", "e", "f"], 6)


def test_a_file_in_use_outlasts_its_place_in_the_cache(tmp_path):
    cache_user = CacheUser(tmp_path)
    with cache_user.cache.temporary() as temporary:
        cache_user.cache.link("ab/a.tif", temporary / "it", cache_user.fetch)
        os.utime(temporary / "it", (0, 0))
        for name in "bcde":
            cache_user.read(name)
        assert (cache_user.cached(), (temporary / "it").stat().st_size) == (
            ["b", "c", "d", "e"],
            200_000,
        )


def test_many_tiles_of_one_file_fetch_it_once(tmp_path):
    cache_user = CacheUser(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(cache_user.read, "a" * 32)) == {b"ab/a.tif"}
    assert cache_user.fetched == ["ab/a.tif"]


def test_what_a_killed_process_left_in_the_cache_is_cleared_away(tmp_path):
    (left := tmp_path / "temporary/left").mkdir(parents=True)
    os.utime(left, (0, 0))
    CacheUser(tmp_path).read("a")
    assert not left.exists()
