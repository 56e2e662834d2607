"""PHP: the values that `serialize()` leaves in a database's columns."""

from typing import Any, Literal

from regesta.errors import BadRecord
from regesta.formats.php import serialize, unserialize
from regesta.mapping.step import step
from regesta.model.document import to_json

Invalid = Literal["reject", "keep", "drop"]


@step
def from_php(value: str, values: bool = False, invalid: Invalid = "reject") -> Any:
    r"""Read a PHP-serialised value. An array with the keys 0, 1, 2… gives its items.

    Any other array gives an object or, with `values=true`, its items too. A PHP object gives its
    properties as data; no class is looked up and no code runs. Broken text rejects the record,
    unless `invalid` is `"keep"`, which leaves it as it is, or `"drop"`.

    Example: ["a:2:{i:0;s:3:\"oak\";i:1;s:6:\"石巻\";}", "N;"] | from_php -> ["oak", "石巻"]
    Example: ["a:1:{s:3:\"iso\";i:200;}"] | from_php -> [{"iso": 200}]
    Example: ["a:1:{i:4;s:3:\"oak\";}"] | from_php(values=true) -> ["oak"]
    Example: ["a:2:{i:0;s:3:\"oa"] | from_php(invalid="drop") -> []
    """
    try:
        data = unserialize(value)
    except ValueError as error:
        return _handle_invalid(value, invalid, error)
    return list(data.values()) if values and isinstance(data, dict) else data


@step
def php_to_json(value: str, invalid: Invalid = "reject") -> str | None:
    r"""Turn a PHP-serialised value into JSON text, whole. PHP's null gives nothing.

    Example: ["a:1:{i:0;b:1;}", "a:0:{}", "N;"] | php_to_json -> ["[true]", "[]"]
    """
    try:
        data = unserialize(value)
    except ValueError as error:
        return _handle_invalid(value, invalid, error)
    return None if data is None else to_json(data).decode()


@step
def to_php(value: Any) -> str:
    r"""Write each value as PHP's `serialize()` does. An object becomes an array with its keys.

    Example: [{"iso": 200}, "石巻"] | to_php -> ["a:1:{s:3:\"iso\";i:200;}", "s:6:\"石巻\";"]
    """
    try:
        return serialize(value)
    except ValueError as error:
        raise BadRecord("a value cannot be written for PHP", str(error)) from None


@step(whole=True, single=True, on_empty=True)
def to_php_list(values: list[Any]) -> list[str]:
    r"""Write all the values as one PHP-serialised array, which may be empty.

    Example: ["oak", 4] | to_php_list -> ["a:2:{i:0;s:3:\"oak\";i:1;i:4;}"]
    Example: [] | to_php_list -> ["a:0:{}"]
    """
    return [to_php(values)]


def _handle_invalid(value: str, invalid: Invalid, error: ValueError) -> str | None:
    if invalid == "reject":
        cause = 'broken PHP-serialised text (invalid="keep" or "drop" would keep the record)'
        raise BadRecord(cause, str(error))
    return value if invalid == "keep" else None
