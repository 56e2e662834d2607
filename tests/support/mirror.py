"""The least that a store does with a source's events, in memory."""

import json
from itertools import count, islice

from regesta.errors import BadRecord
from regesta.formats.format import parse
from regesta.model import harvest
from regesta.model.record import Notice, Reject


class Mirror:
    def __init__(self):
        self.titles = {}  # by the last part of the key
        self.state = {}
        self._keys = {}
        self._listed = set()

    def run(self, source, events=None):
        """Harvest, or crash after that many `events`. Returns why it was incomplete, if it was."""
        self.read, self.rejects, self.notices, self.repairs = [], [], [], []
        self.incomplete = None
        stream = source.harvest(self.state)
        try:
            answer = None
            for _ in islice(count(), events):
                if not (event := harvest.next_event(stream, answer)):
                    break
                answer = self._apply(event)
                self.state = json.loads(json.dumps(event.state))
        finally:
            stream.close()
        return self.incomplete

    @property
    def names(self):
        return " ".join(sorted(self.titles, key=lambda name: (len(name), name)))

    def _apply(self, event):
        absent = [key for key in self._keys.values() if key not in self._listed]
        match event:
            case harvest.Opened():
                self._listed.clear()
            case harvest.Page():
                for piece in event.pieces:
                    self._take(piece)
            case harvest.Seen():
                self._listed.update(event.keys)
                return [key for key in event.keys if _name(key) not in self.titles]
            case harvest.AskAbsentKeys():
                return absent
            case harvest.Closed():
                for key in absent:
                    self._remove(key)
            case harvest.Incomplete():
                self.incomplete = event.cause
        return None

    def _take(self, piece):
        if isinstance(piece, Notice):
            self.notices.append(piece.text)
            return
        try:
            if isinstance(piece, Reject):
                raise BadRecord(piece.cause, key=piece.key)
            parsed = parse(piece)
        except BadRecord as fault:
            self.rejects.append(fault.key)
            self._listed.add(fault.key)
            return
        fields = parsed.body if isinstance(parsed.body, dict) else _fields(parsed.body)
        key = parsed.header.id if parsed.header else str(fields.get("id") or fields["priref"])
        self.read.append(_name(key))
        self.repairs += parsed.repairs
        if parsed.deleted or fields.get("_deleted"):
            self._remove(key)
        else:
            self.titles[_name(key)], self._keys[_name(key)] = fields.get("title"), key
            self._listed.add(key)

    def _remove(self, key):
        self.titles.pop(_name(key), None)
        self._keys.pop(_name(key), None)


def _name(key):
    return key.rpartition(":")[2]


def _fields(element):
    return {} if element is None else {each.tag.rpartition("}")[2]: each.text for each in element}
