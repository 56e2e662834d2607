"""Input past these limits is refused. Each is well above what real exports hold."""

RECORD_BYTES = 64 * 2**20
NESTING = 200
