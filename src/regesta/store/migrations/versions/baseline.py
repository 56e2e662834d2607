"""Store format 0005, the first that was released. This file never changes.

A later format is a new file beside it, with `down_revision = "0005"`. New stores are made from
`store.tables`, and a test holds the two equal.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = None

_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "number": sa.BigInteger().with_variant(sa.Integer, "sqlite"),
    "name": sa.Text().with_variant(sa.Text(collation="C"), "postgresql"),
    "text": sa.Text(),
    "bytes": sa.LargeBinary(),
    "flag": sa.Boolean(),
}

# A column is "name:type". A * marks the primary key, and a ? what may be null.
_TABLES = {
    "counters": "name:name* value:number",
    "runs": "id:number* command:text started:number finished:number? status:number?",
    "sources": (
        "id:number* name:name kind:text location:text rank:number? unique_ids:flag"
        " state:text formats:text mapping:number? harvest:number?"
        " record_dictionary:number? document_dictionary:number? last_success:number?"
        " problem:text? damage:text?"
    ),
    "stamps": "source:number* name:name* stamp:text",
    "dictionaries": "id:number* data:bytes",
    "parts": "id:number* source:number name:name listing:number",
    "records": (
        "id:number* source:number hash:bytes enveloped:flag arrived:number"
        " part:number listing:number sequence:number delivered:number origin:text"
        " number:number byte:number? line:number? missing:number? gone:number?"
        " mapping:number? key:name? fate:text? rule:text? cause:text? detail:text?"
        " reported:flag data:bytes"
    ),
    "versions": (
        "id:number* record:number document:name record_id:name? retired:number?"
        " hash:bytes? body:bytes?"
    ),
    "pending": "document:name* held:text? accepted:text?",
    "documents": (
        "id:name* source:number version:number? removal:text? change:number"
        " run:number created:number updated:number?"
    ),
    "history": "run:number* document:name* version:number?",
    "holds": (
        "source:number* field:name* kind:text count:number total:number since:number examples:text"
    ),
    "clashes": "document:name* places:text reported:flag",
    "sinks": (
        "id:number* name:name place:text since:number cursor:number stamp:text?"
        " configured:number last_success:number? problem:text? hold:text?"
    ),
    "refusals": (
        "sink:number* document:name* cause:text detail:text reported:flag last_run:number"
    ),
    "leftovers": "sink:number* document:name* accepted:flag last_run:number",
    "enrichments": "model:name* input:name* fields:text data:bytes? cause:text? unused:number?",
    "enrichers": "name:name* model:name? edition:number problem:text?",
    "unsurveyed": "document:name*",
    "shelf": "kind:name* key:name* value:bytes",
    "enriched": "document:name* enricher:name* model:name input:name",
    "decisions": "document:name* field:name* quote:name* value:text? curator:text decided:number",
    "image_links": "key:name* document:name link:text way:text rule:text? place:name? cause:text?",
    "image_files": "place:name* stamp:text? facts:text? cause:text? detail:text? unused:number?",
    "users": "id:name* login:name name:text password:text? is_admin:flag stamp:text created:number",
    "fleeting": "key:name* value:bytes? count:number expires:number",
    "reports": (
        "id:name* kind:name subject:name message:text reporter:name? created:number is_read:flag"
    ),
    "stories": (
        "id:name* author:name version:number created:number updated:number published:number?"
        " hidden:flag title:text folded_title:name basket:text content:text"
    ),
    "story_words": "word:name* story:name* in_title:flag",
    "ratings": "story:name* reader:name* stars:number",
    "favourites": "reader:name* document:name* added:number",
}
_WITHOUT_ROWID = ("pending", "documents", "history")

# Name, table, columns, whether it is unique, and a column that must be set.
_INDEXES = (
    ("parts_by_name", "parts", "source name", True, None),
    ("records_by_hash", "records", "hash", False, None),
    ("records_by_key", "records", "key", False, None),
    ("records_by_part", "records", "part id", False, None),
    ("records_missing", "records", "source id", False, "missing"),
    ("records_rejected", "records", "source id", False, "cause"),
    ("versions_by_document", "versions", "document", False, None),
    ("versions_by_record", "versions", "record", False, None),
    ("versions_by_record_id", "versions", "record_id", False, "record_id"),
    ("versions_retired", "versions", "id", False, "retired"),
    ("documents_by_change", "documents", "change", True, None),
    ("documents_removed", "documents", "run", False, "removal"),
    ("history_by_version", "history", "version", False, "version"),
    ("image_links_by_document", "image_links", "document", False, None),
    ("image_links_by_place", "image_links", "place", False, None),
    ("enrichments_unused", "enrichments", "unused", False, "unused"),
    ("enriched_by_input", "enriched", "model input", False, None),
    ("users_by_login", "users", "login", True, None),
    ("fleeting_by_expiry", "fleeting", "expires", False, None),
    ("reports_by_time", "reports", "kind created", False, None),
    ("reports_by_reporter", "reports", "reporter", False, None),
    ("stories_by_author", "stories", "author", False, None),
    ("stories_by_publication", "stories", "published", False, None),
    ("story_words_by_story", "story_words", "story", False, None),
    ("ratings_by_reader", "ratings", "reader", False, None),
)


def upgrade() -> None:
    for table, columns in _TABLES.items():
        has_rowid = table not in _WITHOUT_ROWID
        op.create_table(table, *map(_column, columns.split()), sqlite_with_rowid=has_rowid)
    for name, table, columns, unique, needed in _INDEXES:
        only = sa.column(needed).is_not(None) if needed else None
        op.create_index(
            name, table, columns.split(), unique=unique, sqlite_where=only, postgresql_where=only
        )
    op.execute("INSERT INTO counters (name, value) VALUES ('change', 0)")


def _column(spec: str) -> sa.Column[Any]:
    name, kind = spec.rstrip("*?").split(":")
    is_key, is_optional = spec.endswith("*"), spec.endswith("?")
    return sa.Column(
        name, _TYPES[kind], primary_key=is_key, nullable=is_optional, autoincrement=False
    )
