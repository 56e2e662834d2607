"""The store's tables. Any change here needs a migration and a new entry in `REVISIONS`.

Ids are given out by the run that holds the lock, and times are whole seconds since 1970. A few
tables have other names in SQL than here, because the names in SQL are part of the released format.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
)

REVISIONS = ("0005",)  # oldest first

metadata = MetaData()

Number = BigInteger().with_variant(Integer, "sqlite")
Name = Text().with_variant(Text(collation="C"), "postgresql")  # sorts alike everywhere


def _key(name: str, kind: Any = Number) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _always(name: str, kind: Any = Number) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _maybe(name: str, kind: Any = Number) -> Column[Any]:
    return Column(name, kind)


def _where_set(name: str, condition: str, *columns: str) -> Index:
    is_set = column(condition).is_not(None)
    return Index(name, *columns, sqlite_where=is_set, postgresql_where=is_set)


revision = Table("regesta_revision", metadata, _key("version_num", Text))

# Named numbers, such as the last change and the cursors of the image and enrichment steps.
counters = Table("counters", metadata, _key("name", Name), _always("value"))

runs = Table(
    "runs",
    metadata,
    _key("id"),
    _always("command", Text),
    _always("started"),
    _maybe("finished"),
    _maybe("status"),
)

sources = Table(
    "sources",
    metadata,
    _key("id"),
    _always("name", Name),
    _always("kind", Text),
    _always("location", Text),  # a digest, by which a renamed source is known again
    _maybe("rank"),  # its place in the project file; none once it has left the file
    _always("unique_ids", Boolean),
    _always("state", Text),  # JSON
    _always("formats", Text),  # separated by spaces
    _maybe("mapping"),  # the fingerprint that all its records are mapped with, if they are
    _maybe("harvest"),  # the run in which an unfinished harvest began
    _maybe("record_dictionary"),
    _maybe("document_dictionary"),
    _maybe("last_success"),
    _maybe("problem", Text),  # why its last harvest failed or fell short
    _maybe("damage", Text),  # what an earlier one found, and is still there
)

# Small facts that a source keeps apart from its state, such as what a file looked like.
stamps = Table("stamps", metadata, _key("source"), _key("name", Name), _always("stamp", Text))

# Zstandard dictionaries, with which records and documents are packed.
dictionaries = Table("dictionaries", metadata, _key("id"), _always("data", LargeBinary))

# The parts of a source: one for each file, or a single one for a server's list.
parts = Table(
    "parts",
    metadata,
    _key("id"),
    _always("source"),
    _always("name", Name),
    _always("listing"),  # counts how often it was opened
    Index("parts_by_name", "source", "name", unique=True),
)

# Records as they were delivered, and rejects.
records = Table(
    "records",
    metadata,
    _key("id"),
    _always("source"),
    _always("hash", LargeBinary),
    _always("enveloped", Boolean),  # the key is the source's own, whatever the mapping
    _always("arrived"),  # the harvest that first brought these bytes
    # Its latest delivery.
    _always("part"),
    _always("listing"),
    _always("sequence"),
    _always("delivered"),  # the run
    _always("origin", Text),
    _always("number"),
    _maybe("byte"),
    _maybe("line"),
    _maybe("missing"),  # the harvest since which the source no longer lists it
    _maybe("gone"),  # the run in which it was swept or replaced
    # What the mapping made of it. A reject keeps the key and fate of its last good mapping.
    _maybe("mapping"),  # none for what could not even be read as a record
    _maybe("key", Name),
    _maybe("fate", Text),  # the result's status: "mapped", "skipped" or "deleted"
    _maybe("rule", Text),  # the one that skipped it
    _maybe("cause", Text),  # why it is rejected
    _maybe("detail", Text),
    _always("reported", Boolean),
    _always("data", LargeBinary),  # bytes and context, packed
    Index("records_by_hash", "hash"),
    Index("records_by_key", "key"),
    Index("records_by_part", "part", "id"),
    _where_set("records_missing", "missing", "source", "id"),
    _where_set("records_rejected", "cause", "source", "id"),
)

# The documents and deletions that the mapping made of each record.
versions = Table(
    "versions",
    metadata,
    _key("id"),
    _always("record"),
    _always("document", Name),
    _maybe("record_id", Name),  # the field of that name, where it is not the document's id
    _maybe("retired"),  # the run in which the record was mapped to something else
    _maybe("hash", LargeBinary),  # none for a deletion
    _maybe("body", LargeBinary),  # JSON, packed
    Index("versions_by_record", "record"),
    Index("versions_by_document", "document"),
    _where_set("versions_by_record_id", "record_id", "record_id"),
    _where_set("versions_retired", "retired", "id"),
)

# The ids whose winner has yet to be published.
pending = Table(
    "pending",
    metadata,
    _key("document", Name),
    _maybe("held", Text),  # a JSON list of the losses that were held and shown
    _maybe("accepted", Text),  # and of those that a person has accepted
    sqlite_with_rowid=False,
)

# The published version of each id. This is also the change log: a document keeps only its latest
# change, so the log never has more entries than there are documents.
documents = Table(
    "documents",
    metadata,
    _key("id", Name),
    _always("source"),
    _maybe("version"),  # none once it is deleted
    _maybe("removal", Text),  # and why
    _always("change"),
    _always("run"),
    _always("created"),
    _maybe("updated"),  # when a public value last changed, if `run` changed only private ones
    Index("documents_by_change", "change", unique=True),
    _where_set("documents_removed", "removal", "run"),
    sqlite_with_rowid=False,
)

# What the latest runs have replaced, for `undo`.
history = Table(
    "history",
    metadata,
    _key("run"),
    _key("document", Name),
    _maybe("version"),  # what was published before that run
    _where_set("history_by_version", "version", "version"),
    sqlite_with_rowid=False,
)

# The holds on sources. A sink's hold is in its row in `sinks`.
holds = Table(
    "holds",
    metadata,
    _key("source"),
    _key("field", Name),  # empty for removals
    _always("kind", Text),
    _always("count"),
    _always("total"),
    _always("since"),
    _always("examples", Text),  # JSON
)

# Ids that different records would share.
id_conflicts = Table(
    "clashes",
    metadata,
    _key("document", Name),
    _always("places", Text),  # JSON, the winner's first
    _always("reported", Boolean),
)

sinks = Table(
    "sinks",
    metadata,
    _key("id"),
    _always("name", Name),
    _always("place", Text),
    _always("since"),  # the change at which it joined: it was never sent what was deleted before
    _always("cursor"),
    _maybe("stamp", Text),
    _always("configured"),  # when the project file last named it
    _maybe("last_success"),
    _maybe("problem", Text),
    _maybe("hold", Text),  # JSON
)

# Documents that a sink did not take.
refusals = Table(
    "refusals",
    metadata,
    _key("sink"),
    _key("document", Name),
    _always("cause", Text),
    _always("detail", Text),
    _always("reported", Boolean),
    _always("last_run"),
)

# Documents that a sink owns for this project, but that no source produces.
orphans = Table(
    "leftovers",
    metadata,
    _key("sink"),
    _key("document", Name),
    _always("accepted", Boolean),
    _always("last_run"),
)

# What an enricher made of an input, which any number of documents may share.
enrichments = Table(
    "enrichments",
    metadata,
    _key("model", Name),
    _key("input", Name),
    _always("fields", Text),  # JSON
    _maybe("data", LargeBinary),  # not published
    _maybe("cause", Text),  # why the model could make nothing of it
    _maybe("unused"),  # when a document last gave it up
    _where_set("enrichments_unused", "unused", "unused"),
)

# The links from documents to the enrichments that they are due.
enriched = Table(
    "enriched",
    metadata,
    _key("document", Name),
    _key("enricher", Name),
    _always("model", Name),
    _always("input", Name),
    Index("enriched_by_input", "model", "input"),
)

enrichers = Table(
    "enrichers",
    metadata,
    _key("name", Name),
    _maybe("model", Name),  # none while it is switched off
    _always("edition"),
    _maybe("problem", Text),
)

# Documents whose links must be checked, though the documents themselves have not changed.
enrichment_queue = Table("unsurveyed", metadata, _key("document", Name))

# Small values by kind and key, such as cursors and the answers of outside services.
key_values = Table(
    "shelf", metadata, _key("kind", Name), _key("key", Name), _always("value", LargeBinary)
)

# Curators' decisions on single values.
decisions = Table(
    "decisions",
    metadata,
    _key("document", Name),
    _key("field", Name),
    _key("quote", Name),
    _maybe("value", Text),  # JSON that takes the quoted value's place; none to drop it
    _always("curator", Text),
    _always("decided"),
)

image_links = Table(
    "image_links",
    metadata,
    _key("key", Name),
    _always("document", Name),
    _always("link", Text),
    _always("way", Text),
    _maybe("rule", Text),  # of the limit on its size
    _maybe("place", Name),  # a file or an address
    _maybe("cause", Text),  # why it leads to no file
    Index("image_links_by_document", "document"),
    Index("image_links_by_place", "place"),
)

image_files = Table(
    "image_files",
    metadata,
    _key("place", Name),
    _maybe("stamp", Text),  # what the file looked like; none if it is to be tried again
    _maybe("facts", Text),  # JSON
    _maybe("cause", Text),  # why it cannot be used
    _maybe("detail", Text),
    _maybe("unused"),  # since when no document links to it
)

users = Table(
    "users",
    metadata,
    Column("id", Name, primary_key=True),
    Column("login", Name, nullable=False),  # the folded name, or a provider and its subject
    Column("name", Text, nullable=False),
    Column("password", Text),  # its argon2 hash; none for a provider's user
    Column("is_admin", Boolean, nullable=False),  # a provider's user has this from the token
    Column("stamp", Text, nullable=False),  # a session ends when it changes
    Column("created", Number, nullable=False),
    Index("users_by_login", "login", unique=True),
)

# Entries that expire: sessions, and the counts behind rate limits. They are in no backup, since
# restoring it would make ended sessions valid again.
cache_entries = Table(
    "fleeting",
    metadata,
    Column("key", Name, primary_key=True),
    Column("value", LargeBinary),
    Column("count", Number, nullable=False),
    Column("expires", Number, nullable=False),
    Index("fleeting_by_expiry", "expires"),
    info={"copied": False},
)

visitor_reports = Table(
    "reports",
    metadata,
    Column("id", Name, primary_key=True),
    Column("kind", Name, nullable=False),  # "object" or "story"
    Column("subject", Name, nullable=False),  # its id
    Column("message", Text, nullable=False),
    Column("reporter", Name),  # a user's id; none if the visitor was not signed in
    Column("created", Number, nullable=False),
    Column("is_read", Boolean, nullable=False),
    Index("reports_by_time", "kind", "created"),
    Index("reports_by_reporter", "reporter"),
)

# Visitors' stories and favourites name documents by id, and outlive them. Their times are
# milliseconds since 1970, because lists are sorted by them.
stories = Table(
    "stories",
    metadata,
    Column("id", Name, primary_key=True),
    Column("author", Name, nullable=False),
    Column("version", Number, nullable=False),
    Column("created", Number, nullable=False),
    Column("updated", Number, nullable=False),
    Column("published", Number),
    Column("hidden", Boolean, nullable=False),
    Column("title", Text, nullable=False),
    Column("folded_title", Name, nullable=False),
    Column("basket", Text, nullable=False),  # JSON
    Column("content", Text, nullable=False),  # JSON
    Index("stories_by_author", "author"),
    Index("stories_by_publication", "published"),
)

# The search index of the published stories.
story_words = Table(
    "story_words",
    metadata,
    Column("word", Name, primary_key=True),
    Column("story", Name, primary_key=True),
    Column("in_title", Boolean, nullable=False),
    Index("story_words_by_story", "story"),
)

ratings = Table(
    "ratings",
    metadata,
    Column("story", Name, primary_key=True),
    Column("reader", Name, primary_key=True),
    Column("stars", Number, nullable=False),
    Index("ratings_by_reader", "reader"),
)

favourites = Table(
    "favourites",
    metadata,
    Column("reader", Name, primary_key=True),
    Column("document", Name, primary_key=True),
    Column("added", Number, nullable=False),
)
