"""The HTTP connection to one OpenSearch index."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from regesta import net
from regesta.errors import ConfigError, OutputError
from regesta.indexes.server import RETRIES
from regesta.model.document import to_json

_IDS_PER_PAGE = 10_000
_SCROLL_LIFE = "10m"  # between two pages


class OpenSearchError(OutputError):
    """The server's answer that it did not carry out a request."""

    def __init__(self, address: str, status: int, error: Any) -> None:
        self.status = status
        self.kind = error.get("type", "") if isinstance(error, dict) else ""
        super().__init__(f"{address} answered {status}: {reason_of(error)}")


class OpenSearchConnection:
    """Sends requests to one index, and raises if an answer is an error or incomplete."""

    def __init__(
        self, url: str, ca_file: Path | None = None, retries: net.RetryPolicy = RETRIES
    ) -> None:
        name = net.parse_url(url).path.rstrip("/").rpartition("/")[2]
        if not name or name[0] in "_-+" or any(mark in name for mark in "*,"):
            raise ConfigError("name one index, as in http://localhost:9200/catalogue.")
        self._url, self._ca_file, self._retries = url.rstrip("/"), ca_file, retries
        self.address = self._client.address

    def for_searching(self) -> "OpenSearchConnection":
        """Return a separate connection that gives up soon, so as not to keep visitors waiting."""
        return OpenSearchConnection(self._url, self._ca_file, net.QUICK_RETRIES)

    def send(
        self, method: str, path: str, body: Mapping[str, Any] | bytes | None = None, **params: str
    ) -> dict[str, Any]:
        """Send a request and return the answer. A body of bytes is sent as JSON lines."""
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        reply = self._client.request(
            method,
            f"{self._client.url}/{path}".rstrip("/"),
            params=params,
            content=body if body is None or isinstance(body, bytes) else to_json(body),
            headers={"Content-Type": f"application/{kind}"},
            accept=lambda reply: reply.status in (400, 404, 413),
        )
        try:
            answer = msgspec.json.decode(reply.body or b"{}", type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            text = f"this is not how OpenSearch answers: {net.excerpt(reply.body)}"
            raise OpenSearchError(self.address, reply.status, text) from None
        if reply.status >= 400:
            raise OpenSearchError(self.address, reply.status, answer.get("error"))
        if answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
            raise OutputError(f"{self.address} answered only in part. Check the cluster's health.")
        return answer

    def read(
        self, path: str, body: Mapping[str, Any] | None = None, **params: str
    ) -> dict[str, Any] | None:
        """Send a request that only reads. Return None if the index does not exist yet."""
        try:
            return self.send("GET" if body is None else "POST", path, body, **params)
        except OpenSearchError as fault:
            if fault.kind == "index_not_found_exception":
                return None
            raise

    def search(self, body: Mapping[str, Any], **params: str) -> dict[str, Any] | None:
        """Search, and fail if a shard is unavailable. By default the server would skip it."""
        return self.read("_search", body, allow_partial_search_results="false", **params)

    def matching(self, query: Mapping[str, Any]) -> Iterator[str]:
        """Yield the ids of all documents that match."""
        asked = {"query": query, "size": _IDS_PER_PAGE, "_source": False, "sort": ["_doc"]}
        return (hit["_id"] for hit in self.scroll(asked))

    def scroll(self, search: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Yield every hit, as of one moment.

        A request that had to be repeated has lost its page, so the hits are counted at the end.
        """
        page = self.search(search, scroll=_SCROLL_LIFE)
        missing = total = page["hits"]["total"]["value"] if page else 0
        while page and page["hits"]["hits"]:
            yield from page["hits"]["hits"]
            missing -= len(page["hits"]["hits"])
            more = {"scroll": _SCROLL_LIFE, "scroll_id": page["_scroll_id"]}
            page = self.send("POST", "../_search/scroll", more)
        if page:
            with suppress(OpenSearchError):  # it may be gone already
                self.send("DELETE", "../_search/scroll", {"scroll_id": page["_scroll_id"]})
        if missing > 0:
            raise OutputError(
                f"{self.address} left {missing:,} of {total:,} documents out of a list. Run again."
            )

    def close(self) -> None:
        """Close the connection. The next use opens it again."""
        if client := self.__dict__.pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> net.Client:
        return net.Client(self._url, ca_file=self._ca_file, retries=self._retries)


def reason_of(error: Any) -> str:
    """Return the reason in one of the server's errors, shortened and without secrets."""
    if isinstance(error, dict):
        cause = next(iter(error.get("root_cause") or ()), error)
        error = cause.get("reason") or cause.get("type")
    return net.redact(str(error or "no reason was given"))[:500]
