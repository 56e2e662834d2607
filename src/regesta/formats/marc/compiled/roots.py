"""A record's start tag may hold any attribute or namespace, so the conforming reader judges it."""

import re
from functools import lru_cache

from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats.marc import marcxml
from regesta.formats.marc.record import BLANK_LEADER
from regesta.model.record import Context, Place, Record

_OWN_ID = re.compile(rb'(?<= id=")[\w.:/-]+(?=")')
_LONGEST_REMEMBERED = 4096


def is_sound_root(start_tag: bytes, context: Context) -> bool:
    if context.entities or len(start_tag) > _LONGEST_REMEMBERED:
        return False
    return _reads_without_repairs(_OWN_ID.sub(b"x", start_tag), context)


@lru_cache(maxsize=256)
def _reads_without_repairs(start_tag: bytes, context: Context) -> bool:
    prefix = start_tag[1:-1].split()[0].removesuffix(b"record")
    content = f"<~leader>{BLANK_LEADER}</~leader><~controlfield tag='001'/></~record>"
    data = start_tag + content.encode().replace(b"~", prefix)
    try:
        return not marcxml.parse(Record(data, replace(context, envelope=""), Place(""))).repairs
    except BadRecord:
        return False
