"""What is learnt of one file while it is cut, and what to say if it has no records."""

from collections.abc import Iterator

from regesta.errors import InputError
from regesta.formats.format import ReadOptions
from regesta.formats.xml.selection import Census, Selection
from regesta.model.record import Notice, Place

_LIST_ROOTS = frozenset({"OAI-PMH", "searchRetrieveResponse"})


class Document:
    def __init__(self, origin: str, options: ReadOptions) -> None:
        self.origin = origin
        self.format = options.format  # the user's word, which counts for every record
        self.selection = Selection(options.record) if options.record else None
        self.count = 0
        self.census = Census()
        self.record_names: set[bytes] = set()  # local names
        self.metadata_prefix = ""
        self.oai_format = ""  # of the latest payload, for deletions, which have none
        self.refusal = ""  # why there are no records, if the document itself says so
        self.is_cut_off = False
        self.notices: dict[str, None] = {}  # each kind once, and only with records

    def next_place(self, offset: int | None) -> Place:
        self.count += 1
        return Place(self.origin, self.count, offset)

    def note(self, text: str) -> None:
        if len(self.notices) < 50:
            self.notices[text] = None

    def take_notices(self) -> Iterator[Notice]:
        if self.count:
            yield from (Notice(text, self.origin) for text in self.notices)
            self.notices.clear()

    def require_records(self) -> None:
        if not self.count:
            raise InputError(f"{self.origin}: {self._why_no_records()}")

    def _why_no_records(self) -> str:
        roots = self.census.roots
        if self.refusal:
            return self.refusal
        if "html" in map(str.lower, roots):
            return (
                "is an HTML page, not records. A server may have sent a login or error page: "
                "open it in a browser."
            )
        if self.is_cut_off:
            return "ends before its first record. Fetch or export it again."
        if not roots:
            return "has no XML elements. Check the export or download that made it."
        is_list = not self.selection and not _LIST_ROOTS.isdisjoint(roots)
        if is_list or self.census.is_hollow:
            return f"has no records in its <{roots[0]}>. Check the export or query that made it."
        return self.census.advice(self.selection)
