"""Making up names for sources, files and fields."""

import re
from collections.abc import Container
from itertools import count

from regesta.mapping.functions.text import fold

_MAX_NAME_LENGTH = 40


def slugify(text: str) -> str:
    """Reduce a text to lower-case letters, digits and underscores.

    There is no hyphen, so that one source's id prefix ("name-") cannot start with another's.
    """
    return "_".join(re.findall(r"[a-z0-9]+", fold(text).lower()))[:_MAX_NAME_LENGTH].strip("_")


def unique_name(preferred: str, taken: Container[str]) -> str:
    """Return `preferred`, with _2, _3 and so on appended if it is taken."""
    names = (preferred if number == 1 else f"{preferred}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)
