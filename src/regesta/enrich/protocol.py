"""What an enricher is given, and what it gives back."""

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
    """A document as visitors may see it, so that nothing private reaches a model or a service."""

    id: str
    fields: Fields  # as mapped, with no enrichment
    images: Mapping[
        str, ImageFacts
    ] = {}  # by key, those of which we have a copy; the main view first


class Made(Struct, frozen=True):
    """Each value in `fields` is an object whose `made_by` names what made it.

    One that curators may overrule has a `quote`, by which their decision finds it again.
    """

    fields: Fields = {}
    data: bytes | None = None  # kept beside the document and never published, such as a vector


class Failed(Struct, frozen=True):
    """This input is of no use to this model, and is not tried again."""

    cause: str


@dataclass(frozen=True)
class Workplace:
    shelf: KeyValueStore  # for what outlasts a run: a fitted model, a service's answers
    copies: Copies
    subjects: Callable[[], Iterator[Subject]]  # the whole collection
    cores: int


class Enricher(Protocol):
    """Every command that loads the project makes one, so it imports nothing heavy until it works.

    A `RegestaError` from `model` or `enrich` stops this enricher alone, until the next run.
    """

    batch_size: int

    def fields(self) -> Sequence[Field]:
        """What it adds to the schema."""

    def model(self, workplace: Workplace) -> str:
        """A short name that differs whenever the results might. It is asked in every run."""

    def input_of(self, subject: Subject) -> Input | None:
        """All that the result depends on, apart from the model. None if there is nothing to do.

        If it raises, that document is at fault.
        """

    def enrich(self, inputs: Sequence[Input], workplace: Workplace) -> Sequence[Made | Failed]:
        """One result for each input. On a cluster this alone runs in a worker."""


@runtime_checkable
class Metered(Protocol):
    """An enricher whose service charges for its work."""

    unit: str  # in the plural

    def cost(self, batches: Iterator[Sequence[Input]], workplace: Workplace) -> int: ...

    def approve(self, cost: int) -> None:
        """Raise a `RegestaError` if that is more than one run may spend."""


@runtime_checkable
class Fitted(Protocol):
    """An enricher whose model is made of the collection, so that any result may quote any text.

    When a field is made private, all its values go until `model` has been asked again.
    """

    learns_from: Sequence[str]  # the names of fields


@runtime_checkable
class Paced(Protocol):
    """An enricher whose service limits the rate of calls. A cluster runs one batch at a time."""

    @property
    def pause(self) -> float:
        """The seconds to leave between two calls."""


# From its table in the project file, the project's folder, and the schema before any enrichment.
EnricherFactory = Callable[[Mapping[str, Any], Path, Schema], Enricher]
