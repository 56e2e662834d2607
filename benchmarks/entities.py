"""Recognition against bare spaCy and linking, on the HIPE dev sets and the 49 vases."""

import csv
import gzip
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import regesta
from benchmarks.harness import SHARED, Bench
from regesta.enrich.entities.enricher import EntitySettings
from regesta.enrich.entities.label_table import LabelTable
from regesta.enrich.entities.linking import LinkQuery, link
from regesta.enrich.entities.values import Entity, entities_in

GOLD = SHARED / "data/entities/gold"
TABLES = [SHARED / "data/entities/wikidata" / name for name in ("labels.tsv", "places.tsv")]
SETS = {  # and the types that each has annotated
    "hipe2020-dev-de": {"PER", "LOC", "ORG"},
    "hipe2020-dev-en": {"PER", "LOC", "ORG"},
    "sonar-dev-de": {"PER", "LOC", "ORG"},
    "ajmc-dev-de": {"PER", "LOC"},
    "ajmc-dev-en": {"PER", "LOC"},
    "topres19th-dev-en": {"LOC"},
}
TYPES = {"PERS": "PER", "PERSON": "PER", "PROD": "MISC"}
TYPES |= dict.fromkeys(("GPE", "FAC", "BUILDING", "STREET"), "LOC")
PASSAGE = 2_000  # characters, after which the next end of a sentence ends a description


@dataclass
class Name:
    start: int
    end: int
    type: str
    id: str = ""


@dataclass
class Passage:
    text: str = ""
    names: list[Name] = field(default_factory=list)


def run(bench: Bench) -> None:
    recognition(bench, SETS)
    linking(bench, "hipe2020", "de", precision=0.9, recall=0.3)
    linking(bench, "topres19th", "en")
    vases(bench)


def recognition(bench: Bench, sets: dict[str, set[str]]) -> None:
    """The whole product with no linker, by exact span and type."""
    import spacy

    gold = {name: passages(name) for name in sets}
    records = [
        {"id": f"{name}-{number}", "description": it.text, "description_language": name[-2:]}
        for name in sets
        for number, it in enumerate(gold[name])
    ]
    found = enriched(bench.folder / "hipe", records, [])
    models = {code: spacy.load(EntitySettings().chosen_models[code]) for code in ("de", "en")}
    for name, types in sets.items():
        right = {(n, *triple(it)) for n, each in enumerate(gold[name]) for it in each.names}
        docs = models[name[-2:]].pipe((it.text for it in gold[name]), batch_size=16)
        bare = {
            (n, it.start_char, it.end_char, TYPES.get(it.label_, it.label_))
            for n, doc in enumerate(docs)
            for it in doc.ents
        }
        ours = {
            (n, mention.start, mention.end, it.type)
            for n in range(len(gold[name]))
            for it in found[f"{name}-{n}"]
            for mention in it.mentions
        }
        least = round(f1(bare, right, types), 3)
        bench.report(f"F1 on {name} (goal: bare spaCy's)", f1(ours, right, types), at_least=least)


def linking(bench: Bench, name: str, language: str, precision=None, recall=None) -> None:
    """Given the gold spans. One that the gold leaves unlinked counts as wrong if we link it."""
    trained = bench.folder / f"{name}-train.tsv"
    write_table(trained, passages(f"{name}-train-{language}"), language)
    asked = [
        (LinkQuery(each.text[it.start : it.end], language, it.type), it.id)
        for each in passages(f"{name}-dev-{language}")
        for it in each.names
        if it.type in ("PER", "LOC", "ORG", "MISC")
    ]
    for label, tables, goals in [
        ("general tables", TABLES, (precision, None)),
        ("with the training split", [trained, *TABLES], (precision, recall)),
    ]:
        links = link({it for it, _ in asked}, [LabelTable(it) for it in tables])
        verdicts = [links[it].item.id == id for it, id in asked if it in links]
        linkable = sum(id.startswith("Q") for _, id in asked)
        start = f"linking {name} {language}, {label}"
        bench.report(f"{start}: precision", sum(verdicts) / len(verdicts), at_least=goals[0])
        bench.report(f"{start}: recall", sum(verdicts) / linkable, at_least=goals[1])


def vases(bench: Bench) -> None:
    """The titles give a style and a shape and name nobody (model-labelled): any link is wrong."""
    lines = (SHARED / "data/images/objects.jsonl").read_text().splitlines()
    records = [
        {"id": it["id"], "title": it["title"], "title_language": "de"}
        for it in map(json.loads, lines)
        if it["id"].startswith("lma-")
    ]
    found = enriched(bench.folder / "vases", records, TABLES).values()
    wrong = sum(any(it.id for it in each) for each in found)
    bench.report(f"of {len(records)} vase titles, with a wrong link", wrong, at_most=3)
    bench.report("with a false name, linked or not", sum(map(bool, found)))


def enriched(folder: Path, records: list[dict], tables: list[Path]) -> dict[str, list[Entity]]:
    folder.mkdir()
    (folder / "records.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in records))
    (folder / "regesta.toml").write_text(
        'schema = "museum"\n[sources.all]\nfiles = "records.jsonl"\n'
        f"[enrich.entities]\ntables = {json.dumps([str(it) for it in tables])}\n"
    )
    project = regesta.load_project(folder / "regesta.toml")
    if (status := regesta.run(project, jobs=1).enrichment.enrichers["entities"]).pending:
        raise SystemExit(status.problem)
    return {it["id"]: entities_in(it) for it in regesta.published(project)}


def passages(name: str) -> list[Passage]:
    file = next(GOLD.glob(f"{name}.tsv*"))
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines][1:]
    found = [Passage()]
    for row in rows:
        if row[0].startswith("# hipe2022:document_id"):
            found.append(Passage())
        elif len(row) == 10:
            add_token(found[-1], row[0], row[1], row[7], "NoSpaceAfter" in row[9])
            is_end = "EndOfSentence" in row[9] and row[1] == "O"
            if len(found[-1].text) > PASSAGE * (1 if is_end else 5):
                found.append(Passage())
    return [it for it in found if it.text.strip()]


def add_token(passage: Passage, token: str, tag: str, id: str, is_joined: bool) -> None:
    if token == "¬":  # a word that was broken at the end of a line
        passage.text = passage.text.rstrip()
        return
    start, end = len(passage.text), len(passage.text) + len(token)
    passage.text += token if is_joined else f"{token} "
    if tag.startswith("B-"):
        passage.names.append(Name(start, end, TYPES.get(tag[2:].upper(), tag[2:].upper()), id))
    elif tag.startswith("I-") and passage.names:
        passage.names[-1].end = end


def write_table(file: Path, training: list[Passage], language: str) -> None:
    """How often the training split links each name to each item."""
    counts = Counter(
        (it.id, each.text[it.start : it.end])
        for each in training
        for it in each.names
        if it.id.startswith("Q")
    )
    with file.open("w", encoding="utf-8", newline="") as out:
        rows = [(id, language, name, count) for (id, name), count in counts.items()]
        csv.writer(out, delimiter="\t").writerows([("qid", "lang", "text", "weight"), *rows])


def triple(name: Name) -> tuple[int, int, str]:
    return name.start, name.end, name.type


def f1(found: set[tuple], right: set[tuple], types: set[str]) -> float:
    found, right = ({it for it in each if it[-1] in types} for each in (found, right))
    return 2 * len(found & right) / (len(found) + len(right))
