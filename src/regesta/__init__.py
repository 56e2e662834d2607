"""Turn library, archive and museum records from many sources into one search index.

The public API is described in docs/python.md. Each name is imported when it is first used, so
that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regesta.version import VERSION as __version__

if TYPE_CHECKING:
    from regesta.errors import BadRecord, ConfigError, RegestaError
    from regesta.formats.format import ReadOptions
    from regesta.mapping.step import step
    from regesta.model.record import Reject
    from regesta.pipeline.check import check
    from regesta.pipeline.convert import convert, documents
    from regesta.pipeline.report import Report

_HOMES = {
    "BadRecord": "errors",
    "ConfigError": "errors",
    "ReadOptions": "formats.format",
    "RegestaError": "errors",
    "Reject": "model.record",
    "Report": "pipeline.report",
    "check": "pipeline.check",
    "convert": "pipeline.convert",
    "documents": "pipeline.convert",
    "step": "mapping.step",
}

__all__ = [
    "BadRecord",
    "ConfigError",
    "ReadOptions",
    "RegestaError",
    "Reject",
    "Report",
    "__version__",
    "check",
    "convert",
    "documents",
    "step",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'regesta' has no attribute {name!r}")
    return getattr(import_module(f"regesta.{_HOMES[name]}"), name)
