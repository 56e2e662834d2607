from support.accounts import signed_in, stranger
from support.projects import books
from support.serving import application
from support.small_museum import name_of


def test_what_workers_mapped_is_served_by_two_replicas_that_share_sessions(
    cluster, managed_core, redis_url
):
    cluster.settings["sinks"] = {"solr": {"solr": managed_core.url}}
    cluster.settings["web"] = {"accounts": {"redis": redis_url}}
    cluster.write("data/a.jsonl", [*books(3), {"id": "w", "title": "Weirs of the Elbe"}])
    cluster.finish("schema", "--apply")
    cluster.workers(1)
    cluster.finish("run")

    project = cluster.stored()
    with application(project) as first, application(project) as second:
        ada = stranger(second, cookies=dict(signed_in(first, project, "ada").cookies))
        assert name_of(ada) == "ada"
        assert "of the Elbe" in ada.get("/", params={"q": "weirs"}).text
