"""Native layers on top of a d:swarm project, whose rules for records stay in force."""

from contextlib import suppress
from typing import TYPE_CHECKING

from regesta.errors import BadRecord
from regesta.mapping.native.generate import Generated
from regesta.mapping.native.mapping import NativeMapping, Trace
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.reader import Reading
from regesta.mapping.native.trace import ChainTrace, Stage, Tracer
from regesta.mapping.protocol import Params, Remarks
from regesta.model.document import Fields, Mapped
from regesta.model.record import Record

if TYPE_CHECKING:
    from regesta.compat.dswarm.layer import ProjectBase


def compile_rules(
    rules: Rules, params: Params, timed: bool = False, for_few: bool = False
) -> NativeMapping:
    if rules.base:
        return ExtendedMapping(rules, params, rules.base, timed, for_few)
    return NativeMapping(rules, params, timed, for_few)


def with_plain_id(document: Fields) -> str | None:
    """Make a lone id a text, as indexes need it, and return it."""
    found = document.get("id")
    if type(found) is list and len(found) == 1 and type(found[0]) is str:
        found = document["id"] = found[0]
    return found if type(found) is str else None


class ExtendedMapping(NativeMapping):
    """A record needs no id and no value, unless a layer that is not verbatim defines the id."""

    def __init__(
        self, rules: Rules, params: Params, base: "ProjectBase", timed: bool, for_few: bool
    ) -> None:
        super().__init__(rules, params, timed, for_few)
        self.base = base
        self.reading, self.output_model = base.mapping.reading, base.mapping.output_model
        self.unique_ids = self.unique_ids and rules.fields["id"].origin.file not in rules.verbatim

    def trace(self, record: Record) -> Trace:
        """The project's own mappings take the place of the selectors that stand for them."""
        trace = super().trace(record)
        with suppress(BadRecord):
            behind = self.base.chains_by_selector(record)
            for rule in trace.rules:
                rule.chains = [new for old in rule.chains for new in _expanded(old, behind)]
        return trace

    def take_remarks(self) -> Remarks:
        remarks = super().take_remarks()
        remarks.warnings.update(self.base.mapping.take_remarks().warnings)
        return remarks

    def _map(self, record: Record, reading: Reading, code: Generated | Tracer) -> Mapped:
        header = reading.header
        key = header.id if header else None
        if reading.deleted and header and not self.base.mapping.reads_envelope:
            return Mapped([], key, deleted=True)
        self._remarks.repairs.update(reading.repairs)
        try:
            document = code.document(reading.values, record, header)
        except (Exception, SystemExit) as error:
            reject = error if isinstance(error, BadRecord) else code.blame(error)
            reject.key = key
            raise reject from None
        if isinstance(document, str):
            return Mapped([], key, skipped=document)
        identifier = with_plain_id(document)
        is_deleted = reading.deleted and header is not None
        return Mapped([document], key or identifier, is_deleted)


def _expanded(chain: ChainTrace, behind: dict[str, list[ChainTrace]]) -> list[ChainTrace]:
    inputs: list[Stage | ChainTrace] = []
    for each in chain.inputs:
        inputs += (
            behind.get(each.text, [each]) if isinstance(each, Stage) else _expanded(each, behind)
        )
    first = chain.inputs[0] if len(chain.inputs) == 1 else None
    if isinstance(first, Stage) and first.text in behind and not (chain.steps or chain.conditions):
        return behind[first.text]
    chain.inputs = inputs
    return [chain]
