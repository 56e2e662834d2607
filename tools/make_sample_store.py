"""Make the sample store of a release, which tests/store/test_released_formats.py then opens.

Run it with that release installed, and with spaCy's de_core_news_md. The store records the folder
that it was made in, so name a new one that says nothing about your machine:

    python tools/make_sample_store.py /srv/museum tests/store/released/0005.zip

It uses only the release's commands and its GraphQL API. All the data is invented.
"""

import json
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import httpx
from PIL import Image

PASSWORD = "a heron stands still"
PROJECT = """\
schema = "museum"

[sources.objects]
files = "data/objects.jsonl"

[enrich.colours]

[enrich.entities]
language = "de"
tables = ["names.csv"]
"""
NAMES = "qid,lang,text,kind,lat,lon\nQ365,de,Köln,LOC,50.94,6.96\n"
JUG = {"id": "jug", "title": "Krug aus Köln", "images": [{"url": "jug.png"}]}
LAMP = {"id": "lamp", "title": "Lampe aus Köln"}
NIGHTS = [
    [JUG, LAMP, {"id": "comb", "title": "Kamm"}, {"id": "bowl", "title": "Schale"}],
    [JUG, LAMP, {"id": "comb", "title": "Kamm aus Bein"}, {"id": "tile", "title": "Fliese"}],
]
BAD_RECORD = {"title": "Ohne Nummer"}


def regesta(*arguments, stdin=None):
    command = [sys.executable, "-m", "regesta", *arguments]
    done = subprocess.run(command, input=stdin, text=True)
    assert done.returncode in (0, 3), arguments


def harvest_two_nights():
    Path("regesta.toml").write_text(PROJECT, "utf-8")
    Path("names.csv").write_text(NAMES, "utf-8")
    Path("data").mkdir()
    Image.new("RGB", (60, 40), "red").save("data/jug.png")
    for records in NIGHTS:
        lines = [json.dumps(record) + "\n" for record in [*records, BAD_RECORD]]
        Path("data/objects.jsonl").write_text("".join(lines), "utf-8")
        regesta("run")


def sign_in(address, name):
    """A function that sends one mutation as this user, and gives its result."""
    client = httpx.Client(base_url=address, trust_env=False, timeout=60)

    def mutate(mutation):
        reply = client.post("/graphql", json={"query": f"mutation {{ it: {mutation} }}"}).json()
        assert "errors" not in reply, reply
        return reply["data"]["it"]

    mutate(f'login(username: "{name}", password: "{PASSWORD}") {{ user {{ sub }} }}')
    return mutate


def act_as_visitors(address):
    ada, ben = sign_in(address, "ada"), sign_in(address, "ben")
    story = ben('createStory(create: {title: "Reiher", museumObjectIds: ["jug"]}) { id }')["id"]
    ben(f'setStoryIntroduction(where: {{storyId: "{story}", introduction: "Am Rhein"}}) {{ id }}')
    ben(f'addArtefactToBasket(create: {{storyId: "{story}", artefactId: "lamp"}}) {{ id }}')
    ben(f'publishStory(where: {{id: "{story}"}}) {{ id }}')
    ben('createStory(create: {title: "Entwurf", museumObjectIds: ["tile"]}) { id }')
    ben('addArtefactToFavourite(create: {id: "comb"})')
    ben('reportArtefact(create: {artefactId: "jug", message: "Eine Kanne"})')
    ada(f'rateStory(where: {{id: "{story}", rating: 4}}) {{ id }}')
    ada('verifyEntity(where: {artefactId: "lamp", entityId: "Q365", isCorrect: false})')


def make_project():
    harvest_two_nights()
    regesta("user", "add", "ada", "--admin", "--password-stdin", stdin=PASSWORD)
    regesta("user", "add", "ben", "--password-stdin", stdin=PASSWORD)
    command = [sys.executable, "-m", "regesta", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            act_as_visitors(re.search(r"http://[^/\s]+", server.stderr.readline())[0])
        finally:
            server.terminate()
    regesta("export", "-o", "export.jsonl")
    regesta("backup", "backup.sqlite")


if __name__ == "__main__":
    folder, archive = (Path(name).resolve() for name in sys.argv[1:])
    folder.mkdir(parents=True)
    with chdir(folder):
        make_project()
    shutil.make_archive(str(archive.with_suffix("")), "zip", folder)
