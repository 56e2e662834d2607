"""The output of a d:swarm mapping: the names of its fields, and the document that is filled."""

from collections.abc import Callable, Sequence

from regesta.compat.dswarm.project_file import SavedSchema
from regesta.compat.dswarm.rules import DswarmRule
from regesta.compat.dswarm.tree import AttributePath, Names, names_of
from regesta.model.document import Fields
from regesta.model.output_model import (
    ABOUT,
    CLASS,
    DEFAULT_CLASS,
    Attribute,
    OutputModel,
    split_uri,
)


class FieldNames:
    """Gives each output path the names of its fields, and keeps their URIs in `model`.

    A field is called by its attribute's local name. Only an export can tell two attributes of one
    name apart, or use the record's own URI and class; there those fields are called by their URI.
    """

    def __init__(self, schema: SavedSchema, rules: Sequence[DswarmRule], for_export: bool) -> None:
        self.model = OutputModel(schema.record_class.uri or DEFAULT_CLASS)
        self._for_export = for_export
        paths = [each for each in schema.attribute_paths if each.multivalue]
        self._multiple = {names_of(each.attribute_path.steps) for each in paths}
        self.fields = {rule: self._name(rule.output) for rule in rules}
        self.model.nested = frozenset(names[0] for names in self.fields.values() if names[1:])
        for each in schema.attribute_paths:  # for the fields that a native layer adds
            self._name(each.attribute_path.steps)

    def _name(self, path: AttributePath) -> Names:
        """Return the field names along an output path, or none if it is not written."""
        if not self._for_export and any(step.uri in (ABOUT, CLASS) for step in path):
            return ()
        names, attributes = [], self.model.attributes
        for depth, step in enumerate(path, 1):
            name = split_uri(step.uri)[1]
            is_taken = name in attributes and attributes[name].uri != step.uri
            if step.uri in (ABOUT, CLASS) or (is_taken and self._for_export):
                name = step.uri
            is_multiple = names_of(path[:depth]) in self._multiple
            attributes = attributes.setdefault(name, Attribute(step.uri, is_multiple)).attributes
            names.append(name)
        return tuple(names)


class DocumentBuilder:
    """The current record's document. Nested values go into an open object until that is closed."""

    def __init__(self) -> None:
        self.document: Fields = {}
        self.open_objects: dict[str, Fields] = {}

    def reset(self) -> None:
        self.document = {}
        self.open_objects.clear()

    def field_writer(self, names: Names) -> Callable[[str], None]:
        def write(value: str) -> None:
            if value:
                self.document.setdefault(name, []).append(value)

        def write_nested(value: str) -> None:
            if value:
                inner = self.open_objects.setdefault(name, {})
                for between in names[1:-1]:
                    inner = _object_in(inner.setdefault(between, []))
                inner.setdefault(names[-1], []).append(value)

        name = names[0]
        return write if len(names) == 1 else write_nested

    def object_closer(self, name: str) -> Callable[[str], None]:
        def close(_: str) -> None:
            if name in self.open_objects:
                self.document.setdefault(name, []).append(self.open_objects.pop(name))

        return close


def _object_in(values: list[str | Fields]) -> Fields:
    for value in values:
        if isinstance(value, dict):
            return value
    values.append(made := Fields())
    return made
