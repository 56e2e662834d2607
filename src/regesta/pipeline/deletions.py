"""Without a store, the id of an OAI deletion may be a guess. Live records put it to the test."""

from html import escape
from operator import attrgetter

from regesta.mapping.guesses import guesses_id
from regesta.model.document import Outcome, Result
from regesta.model.record import Piece, Record, Reject
from regesta.pipeline.batch import Job, map_batch

UNKNOWN_ID = "the id of a deleted OAI record cannot be told from its header"
_CURE = (
    'a project ("regesta run") remembers each header\'s document; '
    'or have the mapping take the id from meta("id") or meta("local_id")'
)
_DELETION = '<record><header status="deleted"><identifier>{}</identifier></header></record>'
_ENVELOPE = attrgetter("context.envelope")
_FEW_WITNESSES, _MANY_WITNESSES = 2, 32  # from a batch without guesses, and from one with them


class Deletions:
    """A guess stands if the headers of live records give their ids, and none has failed to."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._guesses_hold: dict[str, bool] = {}  # by format

    def checked(self, batch: list[Piece], results: list[Result]) -> list[Result]:
        """The results, with a reject for each deletion that might miss, or hit another record."""
        records = [piece for piece in batch if type(piece) is Record]
        if not any(map(_ENVELOPE, records)):
            return results
        live, guessed = [], []
        for index, record in enumerate(records):
            if record.context.envelope == "oai" and type(outcome := results[index]) is Outcome:
                if not outcome.deleted:
                    live.append((record, outcome))
                elif guesses_id(self._job.load(), record):
                    guessed.append((index, outcome))
        wanted = _MANY_WITNESSES if guessed else _FEW_WITNESSES
        for witness in live[:: len(live) // wanted + 1]:
            self._hear(*witness)
        for index, outcome in guessed:
            record = records[index]
            if not self._guesses_hold.get(record.context.format):
                detail = f"{outcome.key}: {_CURE}"
                results[index] = Reject(UNKNOWN_ID, detail, record.place, record.data, outcome.key)
        return results

    def _hear(self, record: Record, outcome: Outcome) -> None:
        format = record.context.format
        if outcome.documents and outcome.key and self._guesses_hold.get(format, True):
            data = _DELETION.format(escape(outcome.key)).encode()
            (guess,) = map_batch(self._job, [Record(data, record.context, record.place)]).results
            deletions = guess.documents if isinstance(guess, Outcome) else ()
            ids = {deletion.id for deletion in deletions if deletion.id}
            self._guesses_hold[format] = outcome.documents[0].id in ids
