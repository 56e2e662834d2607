"""Selectors: how a mapping takes values from a record, for each family of formats.

Start with `reader`, the interface that `marc`, `xml` and `data` implement.
"""
