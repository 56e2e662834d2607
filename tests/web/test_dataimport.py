import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from xml.etree import ElementTree

import httpx

from support.dih import data_config


@contextmanager
def serving(file, solr, database, **environment):
    command = [sys.executable, "-m", "regesta", "serve", file, "--port=0"]
    command += ["--solr", solr, "--database", database]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as server:
        try:
            url = re.search(r"http\S+", server.stderr.readline())[0]
            with httpx.Client(trust_env=False, timeout=60) as client:
                yield client, url
        finally:
            server.terminate()


def test_cron_jobs_get_the_handlers_replies(site):
    with serving(site.file, site.core.url, site.url) as (client, url):

        def ask(**params):
            return client.get(url, params=params).json()

        def wait():
            while (reply := ask(command="status"))["status"] == "busy":
                time.sleep(0.05)
            return reply["statusMessages"]

        assert url.endswith(f"/solr/{site.core.name}/dataimport")
        assert ask() == {
            "responseHeader": {"status": 0, "QTime": 0},
            "initArgs": ["defaults", ["config", "data-config.xml"]],
            "status": "idle",
            "importResponse": "",
            "statusMessages": {},
        }

        messages = ask(command="full-import", synchronous="true")["statusMessages"]
        assert (
            messages[""] == "Indexing completed. Added/Updated: 3 documents. Deleted 0 documents."
        )
        assert list(messages) == [
            *("Total Requests made to DataSource", "Total Rows Fetched"),
            *("Total Documents Processed", "Total Documents Skipped", "Full Dump Started"),
            *("", "Committed", "Time taken"),
        ]

        site.sql("UPDATE item SET title = 'Sluice', changed = NOW() WHERE id = 1")
        client.post(url, data={"command": "delta-import"})
        assert wait()["Total Changed Documents"] == "1"
        assert site.values()["1"] == "Sluice"
        root = ElementTree.fromstring(client.get(url, params={"wt": "xml"}).content)
        assert root.findtext("str[@name='status']") == "idle"
        assert root.findtext("lst[@name='statusMessages']/str[@name='Total Rows Fetched']") == "2"

        site.configure("""<entity name="item" query="select seq as id from seq_1_to_999">
            <entity name="slow" query="select sleep(0.1), ${item.id}"/></entity>""")
        ask(command="full-import")
        second = ask(command="delta-import")
        assert (second["status"], second["importResponse"]) == (
            "busy",
            "A command is still running...",
        )
        assert "Time Elapsed" in second["statusMessages"]
        ask(command="abort")
        assert "Aborted" in wait()

        site.configure('<entity name="item" query="select * from itme"/>')
        ask(command="full-import")
        assert "Full Import failed" in wait()
        assert site.core.ids() == ["1", "2", "3"]


def test_nothing_else_is_answered_and_nobody_else(site):
    with serving(site.file, site.core.url, site.url, REGESTA_TOKEN="sesame") as (client, url):

        def status(path="", auth=("", "sesame"), headers=None, **params):
            params = {"command": "full-import", "synchronous": "true"} | params
            return client.get(url + path, params=params, auth=auth, headers=headers).status_code

        assert status(auth=None) == status(auth=("", "barley")) == 401
        assert status(headers={"Sec-Fetch-Site": "cross-site"}) == 403
        assert status(headers={"Origin": "https://page.example"}) == 403
        assert status(headers={"Host": "page.example"}) == 400
        assert status(command="show-config") == status(dataConfig="<dataConfig/>") == 400
        assert status(entity="nobody") == status(wt="velocity") == 400
        assert status("/../select") == status("/../../other/dataimport") == 404
        assert site.core.ids() == []
        assert status(auth=None, headers={"Authorization": "Bearer sesame"}) == 200
        assert site.core.ids() == ["1", "2", "3"]


def test_serving_beyond_loopback_needs_a_token(tmp_path, regesta):
    (tmp_path / "data-config.xml").write_text(data_config('<entity name="e" query="select 1"/>'))
    arguments = ["--solr=http://solr.invalid/solr/items", "--host=0.0.0.0", "--port=0"]
    done = regesta("serve", "data-config.xml", *arguments)
    assert done.status == 2
    assert "REGESTA_TOKEN" in done.stderr
