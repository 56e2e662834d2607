from collections.abc import Callable, Container

def line_as_cells(
    line: str, delimiter: int, width: int, quoting: bool, suspect: Container[str]
) -> bytes | None: ...
def cells_as_object(
    cells: bytes, keys: tuple[bytes, ...], id_column: int, tidy: Callable[[bytes], bytes]
) -> tuple[bytes, bytes] | None: ...
