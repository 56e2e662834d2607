"""The index that needs no server: tantivy, in a folder."""
