"""Checks that a mapping's trace, its generated code and its JSON fast paths give one result."""

from regesta.errors import BadRecord
from regesta.model.document import to_json


def agreed_outcome(mapping, record):
    traced = _as_json(mapping.trace(record).result)
    for apply in (mapping.apply, mapping.for_json(None)):
        try:
            result = apply(record)
        except BadRecord as reject:
            result = reject
        assert _as_json(result) == traced, (_as_json(result), traced)
    if outcome := mapping.write_documents([record])[0]:
        assert [it.body for it in outcome.documents] == [*map(to_json, result.documents)], traced
        assert (outcome.key, result.deleted) == (result.key, False), traced
        return "written"
    return "rejected" if isinstance(result, BadRecord) else "mapped"


def _as_json(result):
    return repr(result) if isinstance(result, BadRecord) else to_json(result)
