"""A first look at a repository, before there is a project."""

from pathlib import Path

from msgspec import Struct

from regesta.model.record import Piece
from regesta.sources.oai.dates import Window
from regesta.sources.oai.source import OaiSource


class Description(Struct):
    identity: dict[str, str]  # the elements of Identify, such as repositoryName
    prefixes: list[str]
    sets: dict[str, str]  # names by spec; of very many sets, only the first
    sample: list[Piece]  # the first page of records
    size: int | None  # of the whole list, if the server says


def describe(url: str, metadata_prefix: str | None = None) -> Description:
    source = OaiSource({"oai": url, "metadata_prefix": metadata_prefix}, Path())
    with source.connect() as client:
        repository = source.repository(client)
        identity = repository.identify()
        page = repository.first_page("ListRecords", next(iter(source.sets), None), Window())
        size = (page.size or None) if page.token else len(page.headers)
        return Description(identity, repository.prefixes(), repository.sets()[0], page.pieces, size)
