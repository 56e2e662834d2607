"""The entry for data-config.xml files in the registry of mapping dialects."""

from collections.abc import Sequence
from pathlib import Path

from regesta.errors import ConfigError
from regesta.mapping.dialects import Dialect
from regesta.mapping.native.rules import Layer
from regesta.mapping.protocol import Mapping, MappingSpec


class DihDialect(Dialect):
    """A data-config.xml maps only the rows of its own queries, for the schema of one Solr core."""

    description = "a data-config.xml"
    suffixes = (".xml",)

    def load(self, files: Sequence[Path], spec: MappingSpec) -> Mapping:
        if "schema" not in spec.params:  # which `spec_for` would have set
            raise _unusable(files[0])
        from regesta.compat.dih.mapping import DihMapping  # not needed to tell files by their names

        return DihMapping(spec)

    def load_layer(self, files: Sequence[Path], spec: MappingSpec) -> Layer:
        raise _unusable(files[0])


DIALECT = DihDialect()


def _unusable(file: Path) -> ConfigError:
    return ConfigError(
        f'{file} cannot be named as a mapping. If it is a data-config.xml, give it to "regesta '
        'run", or turn it into a mapping with "regesta migrate".'
    )
