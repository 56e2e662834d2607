"""REGROUP: say what this module is."""

from msgspec import Struct

from regesta.errors import BadRecord
from regesta.mapping.native.program import Values
from regesta.mapping.origin import Origin
from regesta.model.document import Mapped


class StepTrace(Struct):
    """A selector or a step, and the values that it gave."""

    text: str
    values: Values
    fields: tuple[str, ...] = ()  # the rules whose values a selector gives, by their names


class ChainTrace(Struct):
    origin: Origin
    inputs: list["StepTrace | ChainTrace"] = []
    steps: list[StepTrace] = []
    conditions: list["ChainTrace"] = []
    ran: bool = False  # its conditions were met
    values: Values = []


class RuleTrace(Struct):
    """One field of the document or of an object within it, or one skip."""

    name: str  # such as "title", "images.url" or "skip.suppressed"
    chains: list[ChainTrace] = []
    values: Values = []


class Trace(Struct):
    """How a record was mapped, or why it was rejected."""

    result: Mapped | BadRecord
    rules: list[RuleTrace]
