"""Input past these limits is refused. Each is well above what real exports hold."""

RECORD_BYTES = 64 * 2**20
NESTING = 200
XML_NESTING = 256  # fixed by libxml2
EXPANSION_RATIO = 500  # unpacked bytes for each packed one; real XML reaches about 100
EXPANSION_FLOOR = 128 * 2**20  # so much may always be unpacked
PACKING_DEPTH = 6  # compression and archives inside one another; a .tar.gz is two
