from collections import Counter
from collections.abc import Iterable, Sequence

from regesta.formats.marc.selector import Selected, Selector
from regesta.model.document import Outcome
from regesta.model.record import Record

class Scanner:
    def __init__(self, selectors: Sequence[Selector], hidden: Sequence[Selector]) -> None: ...
    def read(self, record: Record) -> Selected | None: ...
    def write(self, records: Iterable[Record], repairs: Counter[str]) -> list[Outcome | None]: ...
