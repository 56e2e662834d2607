"""The texts of the XML splitter's rejects and notices."""

NO_END_TAG = "the record has no end tag"
DAMAGED_TAGS = "a record's own tags are damaged"
UNLIKE_SIBLINGS = "an element is named like the records but holds none of their fields"
ENDS_EARLY = "the file ends early"
BREAKS_OFF = "it breaks off inside this record"
SERVER_ERROR = "the server sent an error in place of records"
EMPTY_SRU_RECORD = "the SRU record holds no XML"

TEXT_OUTSIDE = "text outside the records was passed over"
MARKUP_OUTSIDE = "ill-formed markup outside the records was passed over"
INNER_DECLARATION = "an XML declaration between the records was passed over"
SERVER_WARNING = "the server sent a diagnostic along with the records"
UNUSED_RESOURCES = "EDM resources that belong to no object were passed over"
NOTHING_SELECTED = "an OAI or SRU record without the record element was passed over"


def element_outside(name: str) -> str:
    return f"<{name}> stands among the records but is none, and was passed over"
