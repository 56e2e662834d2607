"""What an OAI-PMH or SRU server says of the request, in a reply that is read for its records."""

from regesta.formats.xml import causes
from regesta.formats.xml.oai import text_of
from regesta.formats.xml.tags import Tag, as_text, attributes, local_name, plain_text
from regesta.formats.xml.trail import Trail
from regesta.model.record import Reject

_OTHER_VERBS = frozenset({b"Identify", b"ListMetadataFormats", b"ListSets"})


def take_message(trail: Trail, tag: Tag) -> bool:
    """True if the element at the position was a message, and is passed."""
    document, local = trail.document, local_name(tag[3])
    if local == b"diagnostics" and trail.parent in (b"searchRetrieveResponse", b""):
        _sru_diagnostics(trail, tag)
        return True
    if trail.parent != b"OAI-PMH":
        return False
    if local == b"request":
        document.metadata_prefix = attributes(tag[4]).get("metadataPrefix", "")
    elif local == b"error":
        _oai_error(trail, tag)
        return True
    elif local in _OTHER_VERBS and not document.selection:
        text_of(trail.window, tag)
        document.note(causes.element_outside(as_text(local)))
        document.refusal = (
            f"is an OAI-PMH {as_text(local)} reply, which has no records. "
            "Ask the server for verb=ListRecords."
        )
        return True
    return False


def _oai_error(trail: Trail, tag: Tag) -> None:
    document, place = trail.document, trail.here()
    code = attributes(tag[4]).get("code", "no code")
    said = f"{code}: {plain_text(text_of(trail.window, tag))}".rstrip(": .")
    document.refusal = f"is an OAI-PMH error reply ({said}). Correct the request."
    if code == "noRecordsMatch":  # how some servers end a list
        document.matches_nothing = True
        document.note(causes.SERVER_WARNING)
    else:
        document.faults.append(Reject(causes.SERVER_ERROR, said, place, b""))


def _sru_diagnostics(trail: Trail, tag: Tag) -> None:
    document, place = trail.document, trail.here()
    if not (said := plain_text(text_of(trail.window, tag))):
        return
    document.refusal = f"is an SRU error reply ({said}). Correct the request."
    if trail.parents and document.count > trail.frames[-1].records_before:
        document.note(causes.SERVER_WARNING)
    else:
        document.faults.append(Reject(causes.SERVER_ERROR, said, place, b""))
