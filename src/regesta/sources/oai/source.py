"""An OAI-PMH repository as a source."""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from regesta import net
from regesta.model.harvest import Event
from regesta.model.settings import read_settings
from regesta.sources.oai.harvester import Harvester
from regesta.sources.oai.progress import OaiProgress
from regesta.sources.oai.repository import Repository
from regesta.sources.remote import Access, RemoteSource

OAI_ARGUMENTS = ("verb", "metadataPrefix", "set", "identifier", "resumptionToken", "from", "until")


class OaiSettings(Access, kw_only=True):
    oai: str
    metadata_prefix: str | None = None
    set: str | list[str] = ""
    check_size: bool = True


class OaiSource(RemoteSource[OaiProgress]):
    progress_type = OaiProgress

    def __init__(
        self,
        table: Mapping[str, Any],
        folder: Path,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        settings = read_settings(table, OaiSettings)
        url = net.parse_url(settings.oai)  # often pasted from a browser, with a request in it
        self._prefix = settings.metadata_prefix or url.params.get("metadataPrefix") or "oai_dc"
        sets = settings.set or url.params.get("set") or []
        self.sets = sorted({spec for spec in ([sets] if isinstance(sets, str) else sets) if spec})
        for name in OAI_ARGUMENTS:
            url = url.copy_remove_param(name)
        self._check_size = settings.check_size
        self._sleep = sleep
        super().__init__(str(url), settings, folder, [self._prefix, self.sets], sleep)

    def repository(self, client: net.Client) -> Repository:
        return Repository(client, self._prefix, self._check_size, self._sleep)

    def _harvest(self, client: net.Client, progress: OaiProgress) -> Iterator[Event]:
        harvester = Harvester(self.repository(client), self.sets, progress)
        return harvester.run(self._sweep_is_due(progress))
