"""A query, answered by an index and filled in from the store."""
