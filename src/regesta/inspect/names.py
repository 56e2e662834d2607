"""REGROUP: say what this module is."""

import re
from collections.abc import Container
from itertools import count

from regesta.mapping.functions.text import fold

_LONGEST_NAME = 40


def slugify(text: str) -> str:
    """Letters, digits and underscores. With no hyphen, no id prefix can start with another."""
    return "_".join(re.findall(r"[a-z0-9]+", fold(text).lower()))[:_LONGEST_NAME].strip("_")


def unique_name(wish: str, taken: Container[str]) -> str:
    names = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)
