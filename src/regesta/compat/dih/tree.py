"""The record of an import: the rows that make one document."""

import msgspec
from msgspec import Struct

from regesta.compat.dih.values import Row, Value
from regesta.model.record import Context

CONTEXT = Context("json", envelope="dih")


class Node(Struct, omit_defaults=True, gc=False):
    entity: str
    row: Row
    below: list["Node"] = []  # the rows of its sub-entities, in order
    transformed: bool = False  # already, because the source needed the result
    failure: tuple[str, str] | None = None  # the cause and the detail, if that went wrong


class Tree(Struct, omit_defaults=True, gc=False):
    """The rows of a document, or the id of one to delete."""

    root: Node | None = None
    outer: list[Node] = []  # the rows of entities with rootEntity="false"
    values: dict[str, Value] = {}  # the import's own variables, as far as fields use them
    delete: str | None = None


write_tree = msgspec.json.Encoder().encode
read_tree = msgspec.json.Decoder(Tree).decode
