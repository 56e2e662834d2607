"""Traces: the values that each rule saw while one record was mapped, in any dialect."""

from typing import Any

from msgspec import Struct

from regesta.errors import BadRecord
from regesta.mapping.origin import Origin
from regesta.model.document import Mapped


class StepTrace(Struct):
    """A selector or a step, and the values that it gave."""

    text: str
    values: list[Any]
    fields: tuple[str, ...] = ()  # the names of the rules whose values a selector gives


class ChainTrace(Struct):
    """One chain: its selectors or inner chains, its steps, its conditions and its result."""

    origin: Origin
    inputs: list["StepTrace | ChainTrace"] = []
    steps: list[StepTrace] = []
    conditions: list["ChainTrace"] = []
    ran: bool = False  # whether its conditions were met
    values: list[Any] = []


class RuleTrace(Struct):
    """One rule: a field of the document or of an object within it, or a skip."""

    name: str  # such as "title", "images.url" or "skip.suppressed"
    chains: list[ChainTrace] = []
    values: list[Any] = []


class Trace(Struct):
    """How a record was mapped, or why it was rejected."""

    result: Mapped | BadRecord
    rules: list[RuleTrace]
