import json
import os

import pytest

import regesta
from regesta.enrich import deepl as client
from regesta.enrich.translation import translated
from regesta.errors import ConfigError
from regesta.net import RetryPolicy
from support.deepl import KEY, deepl_stand_in
from support.images import Museum


@pytest.fixture
def deepl(monkeypatch):
    brief = (0.01, 0.01)
    monkeypatch.setattr(client, "_RETRIES", RetryPolicy(brief, brief, (), brief, timeout=2))
    with deepl_stand_in() as server:
        yield server


@pytest.fixture
def museum(tmp_path, deepl, monkeypatch):
    monkeypatch.setenv("DEEPL_KEY", KEY)
    museum = Museum(tmp_path)
    museum.table = {"key": "${DEEPL_KEY}", "url": deepl.url}
    museum.table |= {"fields": ["title"], "languages": ["de", "EN", "nl"]}
    museum.settings["enrich"] = {"translation": museum.table}
    museum.hold(a={"title": "Krug", "title_language": "de", "description": "Aus Ton"})
    return museum


def titles(museum, id="a"):
    document = museum.documents()[id]
    return {
        code: it.text for code in ("de", "en", "nl") if (it := translated(document, "title", code))
    }


def test_chosen_fields_are_translated_once_and_found_in_every_language(museum, deepl):
    museum.run()
    museum.hold(
        a={"title": "Krug", "title_language": "de"},
        b={"title": "Krug", "titles": {"nl": "Kan"}, "title_language": "de"},
    )
    museum.run()

    assert museum.titles() == {"a": "Krug", "b": "Krug"}
    assert (titles(museum), titles(museum, "b")) == ({"en": "Jug", "nl": "Kruik"}, {"en": "Jug"})
    with regesta.Catalogue(museum.project) as catalogue:
        totals = [catalogue.search(regesta.Query(it)).total for it in ("Krug", "jug", "kruik")]
    assert (totals, deepl.billed) == ([2, 2, 1], 8)


@pytest.mark.parametrize("stated", [{}, {"title_language": "la"}, {"title_language": "und"}])
def test_text_of_an_unknown_language_gets_no_translation_into_its_own(museum, stated):
    museum.hold(a={"title": "The jug", **stated})
    museum.run()

    assert titles(museum) == {"de": "DE: The jug", "nl": "NL: The jug"}


def test_the_cost_is_shown_before_anything_is_spent(museum, deepl, regesta):
    museum.table["characters_per_run"] = 7
    museum.save()
    refused = regesta("run")
    assert (refused.status, deepl.requests) == (3, [])
    assert "set characters_per_run = 8" in refused.stderr

    museum.table["characters_per_run"] = 8
    museum.save()
    assert "costs 8 characters" in regesta("enrich", "--dry-run").stderr
    assert deepl.requests == []
    assert regesta("enrich").stdout == "enricher translation: 1 document done\n"
    assert deepl.billed == 8


@pytest.mark.parametrize("troubles", [[429] * 3, [529] * 3, [500] * 3, [456], [403], ["slow"]])
def test_a_run_indexes_whatever_deepl_does_and_the_next_completes(museum, deepl, troubles):
    deepl.troubles = [None, *troubles]
    report = museum.run()
    assert (report.exit_status, report.enrichment.enrichers["translation"].pending) == (3, 1)
    assert regesta.find(museum.project, "Krug").total == 1
    assert len(deepl.requests) == 1 + len(troubles)

    museum.run()
    assert (titles(museum), deepl.billed) == ({"en": "Jug", "nl": "Kruik"}, 8)


def test_a_service_that_is_down_leaves_the_work_pending(museum, deepl):
    with deepl_stand_in() as gone:
        museum.table["url"] = gone.url
    assert "cannot be reached" in museum.run().enrichment.enrichers["translation"].problem

    museum.table["url"] = deepl.url
    assert museum.run().enrichment.enrichers["translation"].done == 1


def test_a_short_rate_limit_is_sat_out(museum, deepl):
    deepl.troubles = [429, 529]
    assert museum.run().enrichment.enrichers["translation"].done == 1


def test_requests_keep_to_the_size_limit(museum):
    museum.table["languages"] = ["nl"]
    long = {f"o{n}": {"title": f"{n} " + "ö" * 30_000} for n in range(5)}
    museum.hold(**long, huge={"title": "ö" * 70_000})
    status = museum.run().enrichment.enrichers["translation"]

    assert (status.done, status.problem) == (5, None)
    assert status.faults == {"a text is longer than the 128 KiB that DeepL takes": 1}


def test_private_text_is_never_sent(museum, deepl):
    museum.hold(a={"title": "Geheim", "shown": False})
    museum.run()
    assert deepl.requests == []

    museum.table["fields"] = ["price"]
    with pytest.raises(ConfigError, match='"price" is no public field'):
        museum.run()


def test_the_key_is_in_no_report_and_readers_do_without_it(museum, deepl, regesta, tmp_path):
    deepl.troubles = [403]
    museum.save()
    done = regesta("run", "--report", "report.json")
    assert KEY not in done.stderr + (tmp_path / "report.json").read_text()

    without = {name: value for name, value in os.environ.items() if name != "DEEPL_KEY"}
    status = json.loads(regesta("status", "--json", env=without).stdout)
    assert "403 Forbidden" in status["enrichers"]["translation"]["problem"]


def test_a_request_has_at_most_fifty_texts(museum, deepl):
    museum.table["languages"] = ["nl"]
    museum.hold(**{f"o{n}": {"title": f"Krug {n}"} for n in range(70)})

    assert museum.run().enrichment.enrichers["translation"].done == 70
    assert [len(it["text"]) for it in deepl.requests] == [50, 20]


def test_a_language_is_not_paid_for_however_the_record_spells_it(museum, deepl):
    museum.hold(a={"title": "Krug", "title_language": "ger", "titles": {"nl-BE": "Kan"}})
    museum.run()

    assert deepl.requests == [{"text": ["Krug"], "target_lang": "EN-GB", "source_lang": "DE"}]


def test_a_field_that_is_made_private_loses_its_translations_at_once(museum):
    museum.table["fields"] = ["description"]
    museum.run()
    with regesta.Catalogue(museum.project) as catalogue:
        assert "Aus Ton" in str(catalogue.get(["a"])[0].fields["translations"])
        museum.fields["description"] = {"public": False}
        museum.save()
        assert "Aus Ton" not in str(catalogue.get(["a"])[0].fields)

    problem = museum.run().enrichment.enrichers["translation"].problem
    assert problem.startswith('"description" is no public field')
    assert "translations" not in museum.documents()["a"]
