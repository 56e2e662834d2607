"""What `why` has to tell."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from regesta.inspect.lineage import Derivation, Input

Fate = Literal[
    "published",  # a live document came from it
    "superseded",  # another record has its key or its document's id
    "skipped",
    "deleted",  # its source marks it so
    "rejected",
    "swept",  # its source no longer lists it, or has left the project
    "waiting",  # for a hold to be released, or for the next run
]


class Moment(Struct):
    run: int
    started: datetime | None


class RecordStory(Struct, kw_only=True):
    source: str
    key: str | None
    fate: Fate
    reason: str  # the skip's name, the cause of rejection, or the record that won
    place: str
    arrived: Moment  # when these bytes first came
    delivered: Moment  # and when last
    missing: Moment | None  # since when its source has not listed it
    documents: list[str]  # their ids
    mapping_changed: bool = False  # since the last run; all below is by the mapping as it is now
    outcome: str = ""  # what a changed mapping makes of it: "mapped", "skipped: NAME" and so on
    repairs: list[str] = []
    misses: list[tuple[str, str]] = []  # a table, and a value that it lacks
    conditions: list[Input] = []  # of the skip
    values: list[list[Derivation]] = []  # for each document


class SinkStory(Struct):
    name: str
    state: Literal["has it", "does not have it", "is behind", "refused it"]
    reason: str = ""


class EnrichmentStory(Struct):
    enricher: str
    model: str
    state: Literal["done", "pending", "at fault"]
    reason: str = ""


class DocumentStory(Struct):
    id: str
    source: str
    removal: str | None  # "deleted", "skipped", "replaced", "swept" or "undone"; None if live
    created: datetime | None
    changed: Moment
    is_held: bool  # a change to it waits to be accepted
    clash: list[str]  # the places of different records that claim the id, the winner's first
    sinks: list[SinkStory]
    enrichments: list[EnrichmentStory]


class Story(Struct):
    id: str
    documents: list[DocumentStory]
    records: list[RecordStory]  # the published first
    has_more_records: bool = False
    is_by_content: bool = False  # nothing has this id, but these rejects hold its text

    def as_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        return found
