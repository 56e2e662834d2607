"""Which of a record's values may become a link."""

from regesta.images.urls import host_of


def web_link(text: str) -> str | None:
    """Only http and https, so that a `javascript:` address stays text."""
    return text if host_of(text) and " " not in text else None
