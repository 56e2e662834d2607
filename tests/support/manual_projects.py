"""A whole project around each piece of regesta.toml that the manual shows."""

import tomllib

import tomlkit
import trustme

import regesta
from regesta.accounts.settings import account_settings
from regesta.mapping.loader import load_mapping
from regesta.pipeline.cluster.settings import cluster_settings
from regesta.web.portal.i18n import load_translators
from regesta.web.portal.settings import portal_settings
from regesta.web.settings import web_settings
from support import dswarm
from support.manual import blocks

VARIABLES = {
    "BROKER_URL": "amqp://queue.invalid/",
    "REDIS_URL": "redis://redis.invalid/",
    "STORE_URL": "postgresql://db.invalid/museum",
}
DSWARM_PROJECT = dswarm.project(
    *(dswarm.mapping(name, name) for name in ("title", "isbn", "rvk_label")),
    keep={"title": ".+"},
)

FILES = {
    "items.toml": "format = 'sql'\nfields.id = 'id'",
    "our-names.csv": "qid,text,kind\nQ64,Berlin,LOC\n",
    "xml-configuration.json": '{"parameters": {"storage_type": "xml", "record_tag": "record"}}',
}


def completed(block, folder):
    """A project file with this block. A piece of a source adds to the page's source before it."""
    tables = tomllib.loads(block.text)
    earlier = {"main": {"files": "data"}}
    for each in blocks("toml"):
        if each.page == block.page and each.line < block.line:
            for name, source in tomllib.loads(each.text).get("sources", {}).items():
                earlier[name] = earlier.get(name, {}) | source
    last = list(earlier)[-1]
    if not block.text.startswith(("[", "store", "schema")):
        tables = {"sources": {last: tables}}
    sources = tables.get("sources", {"main": {}})
    tables["sources"] = {
        name: earlier.get(name, {}) | source if name == last else source
        for name, source in sources.items()
    }
    if "main" in sources:
        tables["sources"]["main"] = earlier["main"]

    for name, text in FILES.items():
        (folder / name).write_text(text)
    (folder / "projects").mkdir()
    for name in ("base", "extra"):
        dswarm.save(folder / f"projects/{name}.json", DSWARM_PROJECT)
    trustme.CA().cert_pem.write_to_path(folder / "library-ca.pem")
    (folder / "regesta.toml").write_text(tomlkit.dumps(tables))
    return folder / "regesta.toml"


def load_every_table(file):
    """Some tables are read only by the command that needs them. Nothing is contacted."""
    project = regesta.load_project(file)
    portal_settings(web_settings(project).portal, load_translators(project.folder))
    account_settings(project)
    cluster_settings(project)
    for source in project.sources:
        load_mapping(source.mapping)
