"""What one image step did."""

from msgspec import Struct

from regesta.pipeline.report import SampledCount


class ImageReport(Struct):
    prepared: int = 0  # files
    downloaded: int = 0
    measured: int = 0  # on a IIIF server
    waiting: int = 0  # left to a later run
    faults: dict[str, SampledCount] = {}  # the new ones, by cause
    notes: list[str] = []


def describe_fault(document: str, link: str, detail: str | None) -> str:
    """A link's query may hold a key."""
    if "://" in link:
        from regesta.net import mask_url  # slow to import, and files do not need it

        link = mask_url(link)
    return f"{document}: {link}" + (f" ({detail})" if detail else "")
