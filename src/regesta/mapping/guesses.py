"""Whether a mapping can know a deletion's id, when the deletion has only its OAI header."""

from contextlib import suppress
from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.loader import PresetByFormat
from regesta.mapping.native import program as ir
from regesta.mapping.native.interpreter import Interpreter
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.protocol import Mapping
from regesta.model.record import Record


class _IdWatcher(Interpreter):
    """Notes whether the record's content was asked for, and whether it ever answered."""

    asked = answered = False

    def _input(self, source: ir.Input, node: Any, log: list[Any]) -> list[Any]:
        values = super()._input(source, node, log)
        if isinstance(source, ir.Select):
            self.asked, self.answered = True, self.answered or bool(values)
        return values


def guesses_id(mapping: Mapping, deletion: Record) -> bool:
    """True if a live record's id comes from content that this deletion lacks."""
    native: Mapping | None = mapping
    if isinstance(mapping, PresetByFormat):
        native = mapping.for_format(deletion.context.format)
    if type(native) is not NativeMapping:
        return False
    reading, watcher = native.reader.read_plainly(deletion), _IdWatcher(native.program)
    with suppress(BadRecord):  # it gives no id at all
        watcher.identity(reading.values, deletion, reading.header)
    return watcher.asked and not watcher.answered
