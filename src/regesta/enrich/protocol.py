"""The `Enricher` protocol: what an enricher is given, and what it returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

from regesta.images.copies import Copies
from regesta.images.facts import ImageFacts
from regesta.model.document import Fields
from regesta.model.schema import Field, Schema
from regesta.store.key_value import KeyValueStore

Input = Any  # whatever JSON can hold; `enrich` gets it as JSON gives it back


class Subject(Struct, frozen=True):
    """A document to enrich, as visitors see it: nothing private reaches a model or a service."""

    id: str
    fields: Fields  # as mapped, with no enrichment
    images: Mapping[str, ImageFacts] = {}  # by key, those that we have a copy of; main one first


class Made(Struct, frozen=True):
    """An enricher's result for one input.

    Each value in `fields` is an object whose `made_by` names what made it. A value that curators
    may overrule also has a `quote`, by which their decision finds it again.
    """

    fields: Fields = {}
    data: bytes | None = None  # kept beside the document and never published, such as a vector


class Failed(Struct, frozen=True):
    """The result for an input that this model cannot use. It is not tried again."""

    cause: str


@dataclass(frozen=True)
class Workplace:
    """The resources that an enricher may use while it works."""

    shelf: KeyValueStore  # for what outlasts a run: a fitted model, a service's answers
    copies: Copies
    subjects: Callable[[], Iterator[Subject]]  # reads all visible documents
    cores: int  # the number of CPU cores that it may use


class Enricher(Protocol):
    """Adds fields to documents, a batch at a time.

    Every command that loads the project makes one, so it must import nothing heavy until it works.
    A `RegestaError` from `model` or `enrich` stops this enricher alone, until the next run.
    """

    batch_size: int

    def fields(self) -> Sequence[Field]:
        """Return the fields that it adds to the schema."""

    def model(self, workplace: Workplace) -> str:
        """Return a short name that differs whenever the results might. Every run calls this."""

    def input_of(self, subject: Subject) -> Input | None:
        """Return all that the result depends on, but for the model, or None to skip a document.

        An exception counts as a fault of that document.
        """

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made | Failed]:
        """Return one result for each input. On a cluster, only this method runs in a worker."""


@runtime_checkable
class Metered(Protocol):
    """An enricher whose service charges for its work."""

    unit: str  # in the plural

    def cost(self, batches: Iterator[Sequence[Input]], workplace: Workplace) -> int:
        """Return what these inputs would cost, in `unit`."""

    def approve(self, cost: int) -> None:
        """Raise a `RegestaError` if that is more than one run may spend."""


@runtime_checkable
class Fitted(Protocol):
    """An enricher whose model is fitted on the collection, so any result may quote any text.

    When a field is made private, all its values are removed until `model` has been called again.
    """

    learns_from: Sequence[str]  # the names of fields


@runtime_checkable
class ThrottledEnricher(Protocol):
    """An enricher whose service limits the rate of calls. A cluster runs one batch at a time."""

    @property
    def pause(self) -> float:
        """The seconds to leave between two calls."""


# Makes an enricher from its table in the project file, the project's folder, and the schema
# before any enrichment.
EnricherFactory = Callable[[Mapping[str, Any], Path, Schema], Enricher]
