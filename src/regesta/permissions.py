"""File modes for private data. The umask narrows them, and so decides about the group's access."""

import os

PRIVATE_FILE = 0o660
PRIVATE_FOLDER = 0o770


def open_privately(path: str, flags: int) -> int:
    """An `opener` for `open`. A file that exists keeps its mode."""
    return os.open(path, flags, PRIVATE_FILE)
