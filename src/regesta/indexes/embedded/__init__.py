"""The embedded index: tantivy in a folder, which needs no server. Start with `sink`."""
