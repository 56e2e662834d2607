"""Times: a day and an hour, as indexes and databases want them."""

from datetime import UTC

from regesta.formats.times import read_time, zone_named
from regesta.mapping.step import step


def _known_zone(zone: str = "UTC") -> None:
    zone_named(zone)


@step(check=_known_zone)
def timestamp(value: str, zone: str = "UTC") -> str | None:
    """Read a day, with or without a time, and write it in UTC as Solr's date fields need it.

    `zone` is for text that names none. It gives nothing for other text, for a year or month alone,
    and where either number could be the month.

    Example: ["1931-04-02", "3/4/2011", "unknown"] | timestamp -> ["1931-04-02T00:00:00Z"]
    Example: ["Sun, 13 Mar 2011 09:05:00 +0900"] | timestamp -> ["2011-03-13T00:05:00Z"]
    Example: ["2011年3月11日 14:46"] | timestamp(zone="Asia/Tokyo") -> ["2011-03-11T05:46:00Z"]
    """
    if (time := read_time(value)) is None:
        return None
    try:
        time = time.replace(tzinfo=time.tzinfo or zone_named(zone)).astimezone(UTC)
    except OverflowError:
        return None
    return f"{time.replace(tzinfo=None).isoformat()}Z"
