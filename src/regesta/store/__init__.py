"""The store: a project's records, documents, runs and rejects, in SQLite or PostgreSQL.

Start at `tables` for the format, and at `database` for opening a store. A record passes through
these modules in turn:

- `records` stores it, with the `versions` of documents that the mapping made of it, and `pending`
  marks their ids. `sweep` finds the records that have left their source.
- `winners` picks one version for each pending id, `changes` compares it with the published one,
  `holds` keeps unusual losses back, and `publish` writes the rest to `documents`.
- `documents` reads them out as a change log, which each of the `sinks` follows.

An id stays pending until its winner is published. That is what lets a run stop anywhere, and a
hold keep a removal back.
"""
