"""The settings and the retry policy that the Solr and OpenSearch sinks share."""

from pathlib import Path

from msgspec import Struct

from regesta import net
from regesta.errors import ConfigError

RETRIES = net.RetryPolicy(busy=(2, 5, 15, 30), timeout=600)  # a large commit is silent for long
OWNS_EVERYTHING = "*:*"  # as the `owns` query, it says that the index is not shared


class ServerSettings(Struct, kw_only=True):
    """The settings of any sink on a search server."""

    owns: str | None = None
    user: str | None = None
    password: str | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        if self.owns is not None and not self.owns.strip():
            raise ConfigError('"owns" is empty. Give a query such as "source_id:67", or remove it.')

    def ca_path(self, folder: Path) -> Path | None:
        return folder / self.ca_file if self.ca_file else None
