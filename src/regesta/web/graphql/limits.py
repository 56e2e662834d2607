"""The limits of a GraphQL request: its size, its depth and its cost."""

from typing import Any

from graphql import (
    FieldNode,
    FragmentSpreadNode,
    GraphQLError,
    GraphQLNonNull,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    ValidationRule,
)
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from regesta.model.document import to_json

MAX_REQUEST_BYTES = 2**18
MAX_TOKENS = 2_500
MAX_DEPTH = 12
MAX_INTROSPECTION_DEPTH = 20  # the usual introspection query unwraps a type nine times
MAX_PAGE_SIZE = 100
MAX_REFERENCES = 1_000

# The cost of a request is counted as it runs, so no alias or fragment can hide any of it.
BUDGET = 60_000  # each value in the answer costs 1
SEARCH_COST = 2_500
COMPARISON_COST = 10_000  # on top, for each text, picture or colour that pictures are compared to
LOOKUP_COST = 250
SKIPPED_HITS_PER_UNIT = 4  # an index must rank all the hits that a deep page skips
_CHARACTERS_PER_UNIT = 200


class OverBudget(BaseException):
    """The request has used up its budget.

    It is no `Exception`, because the executor would report that for one field and go on.
    """

    def __str__(self) -> str:
        return (
            f"The request costs more than {BUDGET:,}. A value costs 1, a lookup {LOOKUP_COST}"
            f" and a search {SEARCH_COST:,}, or more for a late page. Ask for less, or send"
            " several requests."
        )


class Budget:
    """The cost that one request may still incur."""

    def __init__(self) -> None:
        self._left = BUDGET

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise OverBudget

    def spend_on(self, value: object) -> None:
        """Charge by size for something that the executor counts as one value, such as JSON."""
        self.spend(len(to_json(value)) // _CHARACTERS_PER_UNIT)


class CountingExecutor(StrawberryGraphQLCoreExecutionContext):
    """An executor that charges the budget for each value and each error in the response."""

    def complete_value(self, kind: Any, fields: Any, info: Any, path: Any, *rest: Any) -> Any:
        value = rest[0]
        if not isinstance(kind, GraphQLNonNull):  # the executor calls again with the inner type
            length = len(str(path.key)) + (len(value) if isinstance(value, str) else 0)
            self.context_value.budget.spend(1 + length // _CHARACTERS_PER_UNIT)
        return super().complete_value(kind, fields, info, path, *rest)

    def handle_field_error(self, *arguments: Any) -> None:
        self.context_value.budget.spend(LOOKUP_COST)
        super().handle_field_error(*arguments)


class DepthRule(ValidationRule):
    """Refuses a query that is nested too deeply. It measures each fragment only once."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._depths: dict[str, int] = {}

    def enter_operation_definition(self, node: OperationDefinitionNode, *_: Any) -> None:
        if self._depth(node.selection_set) > MAX_DEPTH:
            message = f"The query is nested more than {MAX_DEPTH} fields deep."
            self.report_error(GraphQLError(message, node))

    def _depth(self, selections: SelectionSetNode | None) -> int:
        return max(map(self._depth_of, selections.selections), default=0) if selections else 0

    def _depth_of(self, node: object) -> int:
        if isinstance(node, FieldNode):
            is_introspection = node.name.value in ("__schema", "__type")
            allowance = MAX_INTROSPECTION_DEPTH - MAX_DEPTH if is_introspection else 0
            return 1 + self._depth(node.selection_set) - allowance
        if isinstance(node, InlineFragmentNode):
            return self._depth(node.selection_set)
        assert isinstance(node, FragmentSpreadNode)
        name = node.name.value
        if name not in self._depths:
            self._depths[name] = 0  # another rule reports a cycle of fragments
            if fragment := self.context.get_fragment(name):
                self._depths[name] = self._depth(fragment.selection_set)
        return self._depths[name]
