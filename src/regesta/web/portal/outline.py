"""What the portal works out once about a collection, and keeps until that changes."""

import time

from regesta.model.geography import Box
from regesta.model.query import Query
from regesta.search.catalogue import Catalogue
from regesta.web.portal.glossary import Glossary
from regesta.web.portal.reading import Reader
from regesta.web.portal.settings import PortalSettings

_SECONDS_KEPT = 60


class Outline:
    def __init__(self, catalogue: Catalogue, settings: PortalSettings) -> None:
        self._catalogue = catalogue
        self._settings = settings
        self._reader: Reader | None = None
        self._points = False, float("-inf")  # whether there are any, and when we asked

    def reader(self) -> Reader:
        schema, reader = self._catalogue.schema, self._reader
        if reader is None or reader.glossary.schema is not schema:
            reader = self._reader = Reader(Glossary(schema, self._settings))
        return reader

    def has_points(self) -> bool:
        """Built-in schemas have a field for points, which most collections leave empty."""
        if time.monotonic() - self._points[1] > _SECONDS_KEPT:
            hits = self._catalogue.search(Query(limit=0, box=Box())).total
            self._points = hits > 0, time.monotonic()
        return self._points[0]
