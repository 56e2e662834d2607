"""Size limits on input. Each is well above what real exports hold."""

from regesta.model.record import Place, Reject

RECORD_BYTES = 64 * 2**20
NESTING = 200
XML_NESTING = 256  # fixed by libxml2
EXPANSION_RATIO = 500  # unpacked bytes for each packed one; real XML reaches about 100
EXPANSION_FLOOR = 128 * 2**20  # this much may always be unpacked
PACKING_DEPTH = 6  # compression and archives inside one another; a .tar.gz is two
XML_SEARCH_BYTES = 16 * 2**20  # how far to look for the first record of a known format
WORKBOOK_BYTES = 2**30
WORKBOOK_CELLS = 50_000_000  # between A1 and the last cell in use, in all sheets together

TOO_LARGE = "the record is too large"
_KEPT_BYTES = 2**20


def too_large(place: Place, data: bytes) -> Reject:
    detail = f"the limit is {RECORD_BYTES // 2**20} MB; only its beginning is kept"
    return Reject(TOO_LARGE, detail, place, data[:_KEPT_BYTES])
