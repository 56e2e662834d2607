"""The HTTP connection to one Solr core or collection."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from regesta import net
from regesta.errors import ConfigError, OutputError, RegestaError, suggest
from regesta.indexes.server import RETRIES
from regesta.model.query import IndexState
from regesta.model.schema import Schema
from regesta.model.schema_loader import schema_from_solr

_HANDLER = re.compile(r"(/solr/[^/]+)/(update|select|query|schema|dataimport)(/.*)?$")
_CACHED = ("description", "schema", "_client")
_IDS_PER_PAGE = 10_000
_VERSION_COUNTER_BITS = 20  # above them, a `_version_` has the time in milliseconds
_PLAIN_SEARCH = {  # over whatever defaults the core's /select has
    "wt": "json",
    "defType": "lucene",
    "expandMacros": "false",
    "facet": "false",
    "spellcheck": "false",
    "hl": "false",
    "group": "false",
    "start": 0,
    "shards.tolerant": "false",
}


class UpdateFailure(msgspec.Struct):
    """Solr's answer that it did not carry out an update."""

    status: int
    message: str


class SolrCore:
    """Sends queries and updates to one core, and reads its schema."""

    def __init__(
        self,
        url: str,
        user: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
    ) -> None:
        parsed = net.parse_url(url)
        if parsed.fragment:
            name = parsed.fragment.strip("/").partition("/")[0]
            base = net.mask_url(str(parsed.copy_with(fragment=None))).removesuffix("index.html")
            raise ConfigError(
                "that is the address of Solr's admin page. The core itself is at "
                f"{base.rstrip('/')}/{name if name and name[0] != '~' else 'CORE'}"
            )
        parsed = parsed.copy_with(path=_HANDLER.sub(r"\1", parsed.path.rstrip("/")), query=None)
        parsed = net.with_login(parsed, user, password)
        self._connect = partial(net.Client, str(parsed), ca_file=ca_file, retries=RETRIES)
        self._url = self._client.url.rstrip("/")
        self.address = self._client.address
        self._replicas = {"shards.preference": "replica.leader:true"}  # others may lag a commit

    def for_searching(self) -> "SolrCore":
        """Return a separate connection, to any replica, that does not keep visitors waiting."""
        other = copy(self)
        for cached in _CACHED:
            other.__dict__.pop(cached, None)
        other._connect = partial(self._connect, retries=net.QUICK_RETRIES)
        other._replicas = {}
        return other

    @cached_property
    def description(self) -> dict[str, Any]:
        """The schema as the Schema API gives it. Asking also shows whether the URL is right."""
        reply = self._send("schema", accept=lambda reply: reply.status == 404)
        description = _decode(reply).get("schema")
        if not isinstance(description, dict):
            raise self._no_core()
        return description

    @cached_property
    def schema(self) -> Schema:
        schema = schema_from_solr(self.description)
        return msgspec.structs.replace(schema, open=self._adds_unknown_fields())

    def type_of(self, name: str) -> Mapping[str, Any]:
        """Return the attributes of a field, merged over those of its type."""
        description, field = self.description, self.schema.field(name)
        declared = (*description["fields"], *description.get("dynamicFields", ()))
        nothing: Mapping[str, Any] = {}
        own = next((it for it in declared if field and it["name"] == field.name), nothing)
        types = description["fieldTypes"]
        type = next((it for it in types if it["name"] == own.get("type")), nothing)
        return {**type, **own}

    def fields_in_use(self) -> tuple[set[str], bool]:
        """Return the fields that documents have, and whether every shard has listed its own."""
        answer = self.select({"q": "*:*", "rows": 0, "shards.info": "true"})
        shards = [it.get("shardAddress", "") for it in answer.get("shards.info", {}).values()]
        found = [*map(self._shard_fields, shards)] if len(shards) > 1 else [self._luke_fields()]
        return {name for names in found for name in names or ()}, None not in found

    def select(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Search, and raise if the answer is incomplete."""
        reply = self._send(
            "select",
            content=urlencode(_PLAIN_SEARCH | self._replicas | dict(params), doseq=True).encode(),
            headers={"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"},
            accept=lambda reply: reply.status == 400,
        )
        answer = _decode(reply)
        if "response" not in answer or answer.get("responseHeader", {}).get("partialResults"):
            raise OutputError(f"{self.address} did not answer a query in full: {_message(reply)}")
        return answer

    def update(self, commands: bytes) -> UpdateFailure | None:
        """Post JSON commands, and return Solr's failure if any. Network and login errors raise."""
        reply = self._send(
            "update",
            content=commands,
            headers={"Content-Type": "application/json"},
            accept=_is_update_failure,
        )
        if reply.status >= 400:
            return UpdateFailure(reply.status, _message(reply))
        header = _decode(reply).get("responseHeader")
        if header is None:
            raise OutputError(f"{self.address} did not answer as Solr does: {_message(reply)}")
        if errors := header.get("errors"):  # a core that tolerates bad documents lists them
            return UpdateFailure(
                400, net.redact(f"[doc={errors[0].get('id')}] {errors[0].get('message')}")
            )
        return None

    def add_to_schema(self, commands: Mapping[str, Any]) -> bool:
        """Apply all commands or none. Return False if the schema is not managed or not mutable."""
        reply = self._send(
            "schema",
            content=msgspec.json.encode(commands),
            headers={"Content-Type": "application/json"},
            accept=lambda reply: reply.status == 400,
        )
        if reply.status == 400 and b"not editable" not in reply.body:
            details = _decode(reply).get("error", {}).get("details") or ()
            causes = [it.strip() for detail in details for it in detail.get("errorMessages", ())]
            cause = net.redact(causes[0]) if causes else _message(reply)
            raise OutputError(f"{self.address} left its schema as it was: {cause}")
        return reply.status != 400

    def count(self, query: str) -> int:
        return int(self.select({"q": query, "fq": "*:*", "rows": 0})["response"]["numFound"])

    def matching(self, query: str, *filters: str) -> Iterator[str]:
        """Yield the ids of all documents that match, without child documents."""
        key = self.schema.key
        params = {"q": query, "fq": [self.roots, *filters], "fl": key, "sort": f"{key} asc"}
        previous, cursor = None, "*"
        while cursor != previous:
            page = self.select(params | {"rows": _IDS_PER_PAGE, "cursorMark": cursor})
            yield from (str(found[key]) for found in page["response"]["docs"])
            previous, cursor = cursor, page["nextCursorMark"]

    def state(self) -> IndexState:
        answer = self.select({"q": "*:*", "fq": "*:*", "rows": 0})
        count = answer["response"]["numFound"]
        is_cloud = "zkConnected" in answer.get("responseHeader", {})
        return IndexState(count, *(self._last_update() if is_cloud else self._last_commit(count)))

    @property
    def roots(self) -> str:
        """A filter that leaves out child documents. It needs no more than `_root_` indexed."""
        if not any(field.name == "_root_" for field in self.schema.fields):
            return "*:*"
        return f"(*:* -_root_:*) OR {{!join from=_root_ to={self.schema.key} v='*:*'}}"

    def get_optional(self, path: str, **params: str) -> dict[str, Any]:
        """Return a handler's answer, or an empty one if the core lacks it or denies access."""
        reply = self._send(path, params=params, accept=lambda reply: reply.status <= 500)
        return _decode(reply) if reply.status == 200 else {}

    def close(self) -> None:
        """Close the connection. The next use opens it again, and reads the schema again."""
        if client := self.__dict__.get("_client"):
            client.close()
        for cached in _CACHED:
            self.__dict__.pop(cached, None)

    @cached_property
    def _client(self) -> net.Client:
        return self._connect()

    def _send(self, path: str, params: Mapping[str, str] | None = None, **more: Any) -> net.Reply:
        method = "POST" if "content" in more else "GET"
        params = {"wt": "json", "omitHeader": "false", **(params or {})}
        try:
            return self._client.request(method, f"{self._url}/{path}", params=params, **more)
        except net.TerminalError as error:
            if error.reply and error.reply.status in (401, 403):
                raise OutputError(
                    f"{self.address} refused access to /{path} ({error.reply.status}). Check the "
                    "user and password, and that this user may read the schema, search and update."
                ) from None
            raise

    def _last_commit(self, count: int) -> tuple[int | None, int]:
        """Return the version of Lucene's index, and the time of its commit in milliseconds."""
        index = self.get_optional("admin/luke", show="index", numTerms="0").get("index", {})
        if index.get("numDocs") != count:  # it is one shard of several
            return None, 0
        return index.get("version"), int(index.get("userData", {}).get("commitTimeMSec", 0))

    def _last_update(self) -> tuple[int, int]:
        """Return the highest `_version_` and its time. Unlike a commit, all replicas share it."""
        newest = {"sort": "_version_ desc", "fl": "newest:field(_version_)", "rows": 1}
        found = self.select({"q": "*:*", "fq": "*:*"} | newest)["response"]["docs"]
        version = found[0].get("newest", 0) if found else 0
        return version, version >> _VERSION_COUNTER_BITS

    def _luke_fields(self) -> list[str] | None:
        fields = self.get_optional("admin/luke", numTerms="0", includeIndexFieldFlags="false").get(
            "fields"
        )
        return None if fields is None else list(fields)

    def _shard_fields(self, address: str) -> list[str] | None:
        """List a shard's fields with the Luke handler, which answers for one replica only.

        Solr 9 finds the replica by its name on any node, and Solr 10 only on its own node.
        """
        home = net.parse_url(self._connect.args[0])
        name = address.rstrip("/").rpartition("/")[2]
        urls = [home.copy_with(path=f"{home.path.rpartition('/')[0]}/{name}")]
        if address.startswith(f"{home.scheme}://"):
            urls.append(net.parse_url(address).copy_with(userinfo=home.userinfo))
        for url in urls:
            replica = SolrCore(str(url), ca_file=self._connect.keywords["ca_file"])
            with (
                closing(replica),
                closing(replica.for_searching()) as quick,
                suppress(RegestaError),
            ):
                if (fields := quick._luke_fields()) is not None:
                    return fields
        return None

    def _adds_unknown_fields(self) -> bool:
        """Tell whether the core is "schemaless", which is how Solr makes one by default."""
        config = self.get_optional("config/updateRequestProcessorChain").get("config", {})
        return any(
            str(chain.get("default")).lower() == "true"
            and re.search("add-schema-fields|AddSchemaFields", str(chain))
            for chain in config.get("updateRequestProcessorChain") or ()
        )

    def _no_core(self) -> RegestaError:
        """Return the error for a missing core. Solr's list of cores shows what is wrong."""
        server, _, name = self._url.rpartition("/")
        if name == "solr" or server.endswith("/"):
            server, name = self._url if name == "solr" else f"{self._url}/solr", ""
        reply = self._client.request(
            url=f"{server}/admin/cores",
            params={"wt": "json", "indexInfo": "false"},
            accept=lambda reply: reply.status <= 500,
        )
        cores = _decode(reply).get("status")
        if not isinstance(cores, dict):
            return OutputError(
                f"there is no Solr core at {self.address}. Its address is like http://HOST/solr/CORE"
            )
        names = {it.get("cloud", {}).get("collection", core) for core, it in cores.items()}
        if not name:
            return ConfigError(
                f"name a core, as in {net.mask_url(server)}/CORE.{suggest('', names)}"
            )
        return OutputError(
            f'Solr at {net.mask_url(server)} has no core "{name}".{suggest(name, names)}'
        )


def _is_update_failure(reply: net.Reply) -> bool:
    """Tell whether Solr itself refused an update, in which case it is not retried.

    Some documents make Solr answer 500. A proxy's 500 is still retried.
    """
    return reply.status == 413 or (reply.status in (400, 409, 500) and "error" in _decode(reply))


def _decode(reply: net.Reply) -> dict[str, Any]:
    try:
        return msgspec.json.decode(reply.body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return {}


def _message(reply: net.Reply) -> str:
    error = _decode(reply).get("error")
    if isinstance(error, dict):
        return net.redact(str(error.get("msg") or str(error.get("trace")).partition("\n")[0]))
    return net.excerpt(reply.body) or f"status {reply.status}"
