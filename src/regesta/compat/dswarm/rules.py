"""Rules: a project's saved mappings, resolved into inputs, components and an output.

What d:swarm calls a mapping is a rule here. Inputs and components both produce values.
"""

from collections.abc import Sequence

from msgspec import Struct

from regesta.compat.dswarm.filters import FilterCondition, parse_filter, xml_unescaped
from regesta.compat.dswarm.project_file import (
    SavedComponent,
    SavedMapping,
    SavedPathInstance,
    SavedProject,
    SavedSchema,
)
from regesta.compat.dswarm.tree import VALUE, AttributePath, describe, names_of, shared_depth
from regesta.mapping.origin import Origin
from regesta.mapping.values import as_text

_OUTPUT_VARIABLE = "__TRANSFORMATION_OUTPUT_VARIABLE__"
_LONGEST_CHAIN = 100
_NOT_SHOWN = ("password", "login", "lookupString", "if", "else")


class MappingOrigin(Origin, frozen=True):
    """Where a rule was saved. The JSON has no useful lines, so `line` is the rule's number."""

    name: str = ""

    def __str__(self) -> str:
        named = f'mapping "{self.name}"' if self.name else f"mapping {self.line}"
        return f"{self.file}, {named}" if self.line else self.file


class Input(Struct, frozen=True, eq=False):
    """The values at one attribute path that meet a filter's conditions."""

    name: str
    path: AttributePath
    conditions: tuple[FilterCondition, ...] = ()
    ordinal: int = 0

    @property
    def on_value(self) -> list[FilterCondition]:
        return [each for each in self.conditions if names_of(each.path) == names_of(self.path)]

    @property
    def on_others(self) -> list[FilterCondition]:
        return [each for each in self.conditions if names_of(each.path) != names_of(self.path)]

    @property
    def is_buffered(self) -> bool:
        """Whether its values are passed on only when `node` ends."""
        return bool(self.on_others) or len(self.conditions) > 1

    @property
    def node(self) -> AttributePath:
        """The deepest node that holds both the values and all that the conditions test."""
        return self.path[: shared_depth(self.path, *(each.path for each in self.conditions))]

    def __str__(self) -> str:
        tests = [
            f"{describe(c.path[-1:])} {c.kind.lower()} {c.expression}" for c in self.conditions
        ]
        tests += [f"number {self.ordinal}"] if self.ordinal else []
        return describe(self.path) + (f" [{', '.join(tests)}]" if tests else "")


class Component(Struct, frozen=True, eq=False):
    """One call of a function, with the inputs and components that feed it."""

    name: str
    function: str
    parameters: dict[str, str]
    producers: tuple["Input | Component", ...]

    def __str__(self) -> str:
        shown = [f'{key}="{v}"' for key, v in self.parameters.items() if key not in _NOT_SHOWN]
        return f"{self.function}({', '.join(shown)})" if shown else self.function


Producer = Input | Component


class DswarmRule(Struct, frozen=True, eq=False):
    """One of a project's mappings: from inputs, through components, to an output path."""

    origin: MappingOrigin
    inputs: tuple[Input, ...]
    results: tuple[Producer, ...]  # what feeds the output
    output: AttributePath
    schema: SavedSchema  # of the input
    is_copy: bool

    @property
    def scope(self) -> AttributePath:
        """The node at whose end collected values are passed on."""
        if all(map(self.reads_content, self.inputs)):
            return ()
        paths = [p for each in self.inputs for p in (each.path, *(c.path for c in each.conditions))]
        paths = [path[:-1] if path[-1].name == VALUE else path for path in paths]
        if len({names_of(path) for path in paths}) == 1 and len(paths[0]) == 1:
            return paths[0]
        return paths[0][: shared_depth(*paths)]

    def reads_content(self, each: Input) -> bool:
        """Tell whether an input reads the path that holds all data, such as MARC's subfields."""
        content = self.schema.content_schema.value_attribute_path
        return names_of(each.path) == names_of(content.steps)


def read_rules(project: SavedProject, file: str) -> list[DswarmRule]:
    """Resolve a project's mappings. One without an input or output is unfinished, and left out."""
    rules = []
    for number, saved in enumerate(project.mappings, 1):
        origin = MappingOrigin(file, number, saved.name)
        if saved.input_attribute_paths and saved.output_attribute_path.attribute_path.attributes:
            with origin.locating_errors():
                rules.append(_rule(saved, origin, project.input_data_model.schema))
    return rules


def _rule(saved: SavedMapping, origin: MappingOrigin, schema: SavedSchema) -> DswarmRule:
    output = saved.output_attribute_path.attribute_path.steps
    variables = saved.transformation.parameter_mappings
    components = saved.transformation.function.components
    if not (variables and components):
        copied = (_input(saved.input_attribute_paths[0], ""),)
        return DswarmRule(origin, copied, copied, output, schema, is_copy=True)
    inputs = tuple(
        _input(instance, variable)
        for instance in saved.input_attribute_paths
        for variable, name in variables.items()
        if instance.name in (name, xml_unescaped(name))
        and not variable.startswith(_OUTPUT_VARIABLE)
    )
    if not inputs:
        raise ValueError("its transformation names none of its inputs.")
    return DswarmRule(
        origin, inputs, _ComponentResolver(inputs, components).results(), output, schema, False
    )


def _input(instance: SavedPathInstance, name: str) -> Input:
    path = instance.attribute_path.steps
    if not path:
        raise ValueError("an input has no attribute path.")
    return Input(name, path, parse_filter(instance.filter.expression), instance.ordinal)


class _ComponentResolver:
    """Links the saved components of one rule to the inputs and components that they read."""

    def __init__(self, inputs: Sequence[Input], components: Sequence[SavedComponent]) -> None:
        self._inputs = inputs
        self._saved = components
        self._resolved: dict[int, Component] = {}

    def results(self) -> tuple[Component, ...]:
        last = [each for each in self._saved if not each.output_components]
        if not last:
            raise ValueError("none of its components leads to the output.")
        return tuple(self._component(each, 0) for each in last)

    def _component(self, saved: SavedComponent, depth: int) -> Component:
        if depth > _LONGEST_CHAIN:
            raise ValueError(f"its components form a circle, or a chain of over {_LONGEST_CHAIN}.")
        if id(saved) not in self._resolved:
            parameters = {key: as_text(value) for key, value in saved.parameter_mappings.items()}
            producers = tuple(
                self._component(each, depth + 1) if isinstance(each, SavedComponent) else each
                for each in self._producers(saved, parameters)
            )
            self._resolved[id(saved)] = Component(
                saved.name, saved.function.name, parameters, producers
            )
        return self._resolved[id(saved)]

    def _producers(
        self, saved: SavedComponent, parameters: dict[str, str]
    ) -> Sequence[Input | SavedComponent]:
        listed = parameters.pop("inputString", "")
        if saved.function.name == "ifelse" and {"if", "else"} <= set(parameters):
            return [self._named(parameters["if"]), self._named(parameters["else"])]
        if listed:
            return [self._named(name) for name in listed.split(",") if name.strip()]
        by_id = {str(each.uuid): each for each in self._saved}
        feeding = [by_id[str(c.uuid)] for c in saved.input_components if str(c.uuid) in by_id]
        return feeding or self._inputs

    def _named(self, name: str) -> Input | SavedComponent:
        candidates: list[Input | SavedComponent] = [*self._inputs, *self._saved]
        for each in candidates:
            if xml_unescaped(each.name).strip() == xml_unescaped(name).strip():
                return each
        raise ValueError(f'a component reads "{name}", which is neither an input nor a component.')
