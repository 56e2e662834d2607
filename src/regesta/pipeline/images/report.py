"""The report of one image step."""

from msgspec import Struct

from regesta.pipeline.report import SampledCount


class ImageReport(Struct):
    """What one image step did, and the new faults that it met."""

    prepared: int = 0  # files
    downloaded: int = 0
    measured: int = 0  # on a IIIF server
    waiting: int = 0  # left to a later run
    faults: dict[str, SampledCount] = {}  # the new ones, by cause
    notes: list[str] = []


def describe_fault(document: str, link: str, detail: str | None) -> str:
    """Word a fault as one line. A URL is masked, since its query may hold a key."""
    if "://" in link:
        from regesta.net import mask_url  # slow to import, and files do not need it

        link = mask_url(link)
    return f"{document}: {link}" + (f" ({detail})" if detail else "")
