"""Sets of records that take one bit for each."""


class RecordSet:
    def __init__(self) -> None:
        self._bits = bytearray()

    def add(self, record: int) -> None:
        byte = record >> 3
        if byte >= len(self._bits):
            self._bits += bytes(byte + 4096 - len(self._bits))
        self._bits[byte] |= 1 << (record & 7)

    def __len__(self) -> int:
        return self._as_number().bit_count()

    def shared_with(self, other: "RecordSet") -> int:
        return (self._as_number() & other._as_number()).bit_count()

    def _as_number(self) -> int:
        return int.from_bytes(self._bits, "little")
