"""Taking an image's addresses out of the other fields that repeat them."""

import re
from collections.abc import Sequence
from typing import Any

from regesta.model.document import Fields


def remove_addresses(document: Fields, addresses: Sequence[str]) -> None:
    """Each value goes that is one of them, or a request below one.

    In a longer text only the address goes. The id stays.
    """
    below = tuple(f"{it.rstrip('/')}{mark}" for it in addresses for mark in "/?#")
    stems = "|".join(re.escape(it.rstrip("/")) for it in addresses)
    in_text = rf"""(?:{stems})(?:[/?#][^\s<>"']*)?(?![\w%-]|\.\w)"""

    def is_address(value: Any) -> bool:
        return isinstance(value, str) and f"{value.strip()}/".startswith(below)

    def without(value: Any) -> Any:
        if isinstance(value, list):
            return [without(it) for it in value if not is_address(it)]
        if isinstance(value, dict):
            return {name: without(it) for name, it in value.items() if not is_address(it)}
        return re.sub(in_text, "", value) if isinstance(value, str) and "//" in value else value

    for name in document.keys() - {"id"}:
        if is_address(document[name]):
            del document[name]
        else:
            document[name] = without(document[name])
