"""Invented XML documents, and reading them as the pipeline would."""

import io
from dataclasses import dataclass, field

from regesta.errors import BadRecord
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.xml.parser import parse_xml
from regesta.model.record import Notice, Reject

OAI = "http://www.openarchives.org/OAI/2.0/"
MARC = "http://www.loc.gov/MARC21/slim"
DC = "http://purl.org/dc/elements/1.1/"


def marc(id, attributes=""):
    return (
        f"<record{attributes}><leader>00000nam a2200000 i 4500</leader>"
        f'<controlfield tag="001">{id}</controlfield></record>'
    )


def collection(*ids):
    return f'<collection xmlns="{MARC}">\n' + "\n".join(map(marc, ids)) + "\n</collection>\n"


def dc(title):
    return f'<oai_dc:dc xmlns:oai_dc="{OAI}oai_dc/"><dc:title>{title}</dc:title></oai_dc:dc>'


def live(id, payload=None):
    return (
        f"<record><header><identifier>{id}</identifier></header>"
        f"<metadata>{dc(id) if payload is None else payload}</metadata></record>"
    )


def deleted(id):
    return f'<record><header status="deleted"><identifier>{id}</identifier></header></record>'


def reply(body, request=""):
    return (
        f'<?xml version="1.0"?>\n<OAI-PMH xmlns="{OAI}" xmlns:dc="{DC}">'
        f"<responseDate>2024-03-01T08:00:00Z</responseDate><request {request}>x</request>"
        f"{body}</OAI-PMH>\n"
    )


def page(*records, request=""):
    return reply(f"<ListRecords>{''.join(records)}</ListRecords>", request)


@dataclass
class Outcome:
    records: list = field(default_factory=list)
    parsed: list = field(default_factory=list)
    rejects: list = field(default_factory=list)
    notices: list = field(default_factory=list)  # with the repairs

    @property
    def texts(self):
        """The last text of each live record, which the documents above make its id."""
        bodies = (parsed.body for parsed in self.parsed if not parsed.deleted)
        return [["", *filter(str.strip, body.itertext())][-1] for body in bodies]

    @property
    def formats(self):
        return [record.context.format for record in self.records]

    @property
    def causes(self):
        return [reject.cause for reject in self.rejects]


def group_pieces(pieces):
    outcome = Outcome()
    for piece in pieces:
        if isinstance(piece, Notice):
            outcome.notices.append(piece.text)
        elif isinstance(piece, Reject):
            outcome.rejects.append(piece)
        else:
            try:
                parsed = parse_xml(piece)
            except BadRecord as bad:
                outcome.rejects.append(Reject(bad.cause, bad.detail, piece.place, b"", bad.key))
            else:
                outcome.records.append(piece)
                outcome.parsed.append(parsed)
                outcome.notices.extend(parsed.repairs)
    return outcome


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return group_pieces(read_stream(io.BytesIO(data), "input", ReadOptions(**options)))
