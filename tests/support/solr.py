"""One real Solr for the whole test session, on loopback, and cores to test with.

With `--solr-cloud` it is SolrCloud, and a "core" is a collection of two shards with two replicas.
"""

import base64
import hashlib
import io
import itertools
import json
import os
import shutil
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from regesta.model.schema_loader import load_schema
from support import SHARED, unavailable
from support.servers import await_answer, free_port

CONFIG = """<config><luceneMatchVersion>9.0</luceneMatchVersion>
<schemaFactory class="{factory}IndexSchemaFactory"/>
<requestHandler name="/select" class="solr.SearchHandler"/>{extra}</config>"""

TYPES = """
<fieldType name="string" class="solr.StrField"/>
<fieldType name="integer" class="solr.LongPointField" docValues="true"/>
<fieldType name="number" class="solr.FloatPointField"/>
<fieldType name="boolean" class="solr.BoolField"/>
<fieldType name="date" class="solr.DatePointField"/>
<fieldType name="point" class="solr.SpatialRecursivePrefixTreeFieldType"/>
<fieldType name="vector" class="solr.DenseVectorField" vectorDimension="3"/>
<fieldType name="text" class="solr.TextField" positionIncrementGap="100"><analyzer>
  <tokenizer name="icu"/><filter name="icuFolding"/></analyzer></fieldType>
"""

_CLOUD_CONFIG = "<updateHandler><updateLog/></updateHandler>"
_CLOUD_FIELDS = """<fieldType name="version" class="solr.LongPointField" docValues="true"/>
<field name="_version_" type="version" stored="false" useDocValuesAsStored="false"/>"""

_QUICK_START = {"SOLR_OPTS": "-XX:TieredStopAtLevel=1", "GC_TUNE": "-XX:+UseSerialGC"}

FINC_2019 = SHARED / "data/schemas/finc-2019"


def schema_xml(fields, key="id"):
    """A schema with a key, the given <field> elements and the types above."""
    return f"""<schema name="test" version="1.6">{TYPES}
    <field name="{key}" type="string" required="true"/>{fields}
    <uniqueKey>{key}</uniqueKey></schema>"""


class Core:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = f"{server.url}/{name}"
        self.folder = server.home / name

    def select(self, q="*:*", **params):
        """Solr's whole reply."""
        return self.server.get(f"{self.name}/select", **{"q": q, "rows": 100_000, **params})

    def documents(self, q="*:*", **params):
        return self.select(q, **params)["response"]["docs"]

    def ids(self, q="*:*", **params):
        return sorted(found["id"] for found in self.documents(q, fl="id", **params))

    def update(self, message):
        """Post a list of documents or a command, as another program would, and commit."""
        self.server.http.post(f"{self.url}/update?commit=true", json=message).raise_for_status()

    def wipe(self):
        self.update({"delete": {"query": "*:*"}})

    def load(self):
        self.server.get("admin/cores", action="CREATE", name=self.name, instanceDir=self.name)

    def unload(self):
        self.server.get("admin/cores", action="UNLOAD", core=self.name)

    @contextmanager
    def down(self):
        """While this lasts the core does not answer, and its files may be swapped."""
        self.unload()
        try:
            yield
        finally:
            self.load()

    def drop(self):
        self.unload()


class Collection(Core):
    def __init__(self, server, name, spares=None):
        super().__init__(server, name)
        self._spares = spares

    def down(self):
        pytest.fail("only a standalone core can be taken down: add pytest.mark.standalone_solr")

    def drop(self):
        """A collection takes seconds to make, so one whose schema is fixed is used again."""
        if self._spares is not None:
            self.wipe()
            self._spares.append(self)


class Solr:
    def __init__(self, url, home, http):
        self.url = url
        self.home = home
        self.http = http
        self._numbers = itertools.count(1)

    def get(self, path, **params):
        reply = self.http.get(f"{self.url}/{path}", params=params)
        assert reply.is_success, reply.text
        return reply.json()

    def create(self, schema, config="", managed=False):
        """`schema` is the text of a schema.xml, or a folder of configuration files."""
        core = Core(self, f"core{next(self._numbers)}")
        for name, content in _configuration(schema, config, managed).items():
            path = core.folder / "conf" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        core.load()
        return core


class SolrCloud(Solr):
    def __init__(self, url, home, http):
        super().__init__(url, home, http)
        self._spares = {}

    def create(self, schema, config="", managed=False):
        files = _configuration(schema, config + _CLOUD_CONFIG, managed)
        is_fixed = b"ClassicIndexSchemaFactory" in files["solrconfig.xml"]
        spares = self._spares.setdefault(schema, []) if is_fixed and not config else None
        if spares:
            return spares.pop()
        if "schema.xml" in files and b"_version_" not in files["schema.xml"]:
            end = f"{_CLOUD_FIELDS}</schema>".encode()
            files["schema.xml"] = files["schema.xml"].replace(b"</schema>", end)
        name = f"core{next(self._numbers)}"
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        self.http.post(
            f"{self.url}/admin/configs",
            params={"action": "UPLOAD", "name": name},
            content=packed.getvalue(),
            headers={"Content-Type": "application/octet-stream"},
        ).raise_for_status()
        layout = {"numShards": 2, "replicationFactor": 2, "collection.configName": name}
        self.get("admin/collections", action="CREATE", name=name, waitForFinalState=True, **layout)
        return Collection(self, name, spares)


def _configuration(schema, config, managed):
    """The content of each file in a core's conf folder."""
    factory = "Managed" if managed else "Classic"
    files = {"solrconfig.xml": CONFIG.format(extra=config, factory=factory).encode()}
    if isinstance(schema, str):
        return files | {"schema.xml": schema.encode()}
    paths = (path for path in schema.rglob("*") if path.is_file())
    return files | {str(path.relative_to(schema)): path.read_bytes() for path in paths}


@contextmanager
def running_solr(folder, login=None, keystore=None, verify=True, is_brief=True, is_cloud=False):
    """Solr with its files under `folder`; `keystore` is a PKCS 12 file with the key "secret".

    For brief use its JVM is set to start sooner, at the cost of speed.
    """
    home, port = folder / "home", free_port()
    home.mkdir(parents=True)
    if is_cloud:  # else its ZooKeeper would take the port that is 1,000 higher, free or not
        (home / "zoo.cfg").write_text(f"clientPort={free_port()}\nclientPortAddress=127.0.0.1\n")
    if login:
        (home / "security.json").write_text(json.dumps(_security(*login)))
    url = f"{'https' if keystore else 'http'}://127.0.0.1:{port}/solr"
    command = [
        solr_program(),
        "start",
        "-f",
        "--force",
        "-p",
        str(port),
        "-m",
        "512m" if is_brief else "2g",
        *_mode_options(is_cloud),
    ]
    with (folder / "output.log").open("wb") as log:
        process = subprocess.Popen(
            [*command, "--solr-home", home],
            env=os.environ | _environment(folder, keystore) | (_QUICK_START if is_brief else {}),
            stdout=log,
            stderr=log,
        )
    try:
        with httpx.Client(auth=login, verify=verify, timeout=120, trust_env=False) as http:
            await_answer(process, http, f"{url}/admin/info/system", folder / "output.log")
            yield (SolrCloud if is_cloud else Solr)(url, home, http)
    finally:
        process.kill()
        process.wait()


def solr_program():
    program = os.environ.get("SOLR_BIN") or shutil.which("solr")
    if not program:
        unavailable("Solr is not installed: put it on PATH, or name its bin/solr as SOLR_BIN")
    return Path(program)


def _server_folder():
    return solr_program().resolve().parents[1] / "server"


def _mode_options(is_cloud):
    """Solr 9 is standalone unless told otherwise, and Solr 10 is SolrCloud."""
    if any(_server_folder().glob("solr-webapp/webapp/WEB-INF/lib/solr-core-9.*.jar")):
        return ["-c"] if is_cloud else []
    return [] if is_cloud else ["--user-managed"]


def default_configset():
    """What a core has when Solr's own `create` command makes it."""
    return _server_folder() / "solr/configsets/_default/conf"


def _environment(folder, keystore):
    variables = {
        "SOLR_JETTY_HOST": "127.0.0.1",
        "SOLR_HOST_BIND": "127.0.0.1",  # its name in Solr 10
        "SOLR_HOST": "127.0.0.1",
        "STOP_PORT": str(free_port()),
        "SOLR_PID_DIR": str(folder),
        "SOLR_LOGS_DIR": str(folder / "logs"),
        "SOLR_ULIMIT_CHECKS": "false",
        "SOLR_MODULES": "analysis-extras",
    }
    if keystore:
        for store in ("KEY", "TRUST"):
            variables[f"SOLR_SSL_{store}_STORE"] = str(keystore)
            variables[f"SOLR_SSL_{store}_STORE_PASSWORD"] = "secret"
        variables |= {"SOLR_SSL_ENABLED": "true", "SOLR_SECURITY_MANAGER_ENABLED": "false"}
    return variables


def _security(user, password):
    salt = b"a pinch of salt"
    digest = hashlib.sha256(hashlib.sha256(salt + password.encode()).digest()).digest()
    credentials = {user: f"{base64.b64encode(digest).decode()} {base64.b64encode(salt).decode()}"}
    plugin = {"class": "solr.BasicAuthPlugin", "blockUnknown": True, "credentials": credentials}
    return {"authentication": plugin}


def create_finc_core(create):
    """An empty core with Finc's real schema of 2019, or else with its fields on plain types."""
    return create(FINC_2019 if FINC_2019.is_dir() else _plain_finc())


def _plain_finc():
    return schema_xml(
        "".join(
            f'<{"dynamicField" if field.is_pattern else "field"} name="{field.name}"'
            f' type="{field.type}" multiValued="{str(field.multiple).lower()}"/>'
            for field in load_schema("finc").fields
            if field.name != "id"
        )
    )


def pytest_addoption(parser):
    parser.addoption("--solr-cloud", action="store_true", help="run Solr as SolrCloud")


@pytest.fixture(scope="session")
def solr(request, tmp_path_factory):
    is_cloud = request.config.getoption("--solr-cloud")
    with running_solr(tmp_path_factory.mktemp("solr"), is_cloud=is_cloud) as server:
        yield server


@pytest.fixture
def solr_core(solr):
    """Makes empty cores: `solr_core(schema_xml('<field name="title" type="text"/>'))`."""
    cores = []

    def create(schema, config="", managed=False):
        cores.append(solr.create(schema, config, managed))
        return cores[-1]

    yield create
    for core in cores:
        core.drop()


@pytest.fixture
def managed_core(solr_core):
    """It has only an id, and `regesta schema --apply` can add to it."""
    return solr_core(schema_xml(""), managed=True)


@pytest.fixture
def finc_core(solr_core):
    return create_finc_core(solr_core)
