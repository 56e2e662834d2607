"""What is remembered of an OAI-PMH source from one run to the next."""

from datetime import datetime

from msgspec import Struct, field

from regesta import net
from regesta.model.harvest import State, clock_setback
from regesta.sources.oai.walk import Cursor
from regesta.sources.remote import Progress


class SetProgress(Struct, omit_defaults=True):
    """Each set has dates of its own, so that a broken one does not hold the others back."""

    harvested: bool = False
    since: datetime | None = None  # when the last complete list began, by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    settled: datetime | None = None  # what `since` was when the last full listing ended
    records: Cursor | None = None  # an unfinished ListRecords
    identifiers: Cursor | None = None  # the ListIdentifiers of an unfinished sweep

    def finish(self, cursor: Cursor) -> bool:
        """Move the date on. If the server's clock was put back, move it back and give False."""
        since, started = self.since, cursor.started
        setback = clock_setback(since, self.lead, started, cursor.lead)
        self.harvested, self.records = True, None
        if started:
            self.since, self.lead = started, cursor.lead
        if since and started and setback:
            # A date that still lies ahead says nothing about when the last list really began.
            self.since = since - setback if since <= started else None
            self.settled = self.settled and min(self.settled, self.since or started)
        return not setback


class OaiProgress(Progress, kw_only=True, omit_defaults=True):
    sets: list[SetProgress] = field(default_factory=list)  # in the order of their names
    listing: bool = False  # the first harvest is a full listing, and is yet to be closed

    def state(self) -> State:
        state = super().state()
        for each in state.get("sets", ()):
            for cursor in (each.get("records", {}), each.get("identifiers", {})):
                token = cursor.get("token", "")
                if net.redact(token) != token:  # better to start again than to store a key
                    cursor.update(token="", received=0)
        return state
