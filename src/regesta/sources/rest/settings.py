"""The settings of a REST source."""

from typing import Annotated

from msgspec import Meta

from regesta.errors import ConfigError
from regesta.sources.remote import RemoteSettings

_STYLES = ("next", "cursor_param", "offset_param", "page_param")
_NEEDS = {
    "cursor_param": "cursor",
    "cursor": "cursor_param",
    "since_format": "since_param",
    "deleted_value": "deleted",
    "detail_record": "detail",
}


class RestSettings(RemoteSettings, kw_only=True):
    """The settings of a REST source in the project file."""

    rest: str
    record: str | None = None
    id: str | None = None
    total: str | None = None  # "" when the API's total is not to be trusted

    next: str | None = None
    cursor_param: str | None = None
    cursor: str | None = None
    offset_param: str | None = None
    page_param: str | None = None
    first: Annotated[int, Meta(ge=0)] | None = None  # the first offset or page number

    detail: str | None = None
    detail_record: str | None = None

    since_param: str | None = None
    since_format: str | None = None
    overlap_hours: Annotated[float, Meta(ge=0, le=8784)] = 24  # covers any time zone

    deleted: str | None = None
    deleted_value: str | None = None

    def check(self) -> None:
        styles = [name for name in _STYLES if getattr(self, name)]
        if len(styles) > 1:
            raise ConfigError(f'"{styles[0]}" and "{styles[1]}" are two ways of paging; keep one')
        for name, needed in _NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise ConfigError(f'"{name}" needs the setting "{needed}" too')
        if self.first is not None and not (self.offset_param or self.page_param):
            raise ConfigError('"first" needs the setting "offset_param" or "page_param" too')
        if self.detail and "{id}" not in self.detail:
            raise ConfigError('"detail" must show where the id goes, as in "objects/{id}"')
