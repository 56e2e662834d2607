"""The fields that documents may have, and what each is for."""

from msgspec import Struct

from regesta.model.document import Fields


class Schema(Struct, frozen=True):
    def check(self, document: Fields) -> None:
        """Raise `BadRecord` for an unknown field, or for several values in a single-valued one."""
        raise NotImplementedError
