"""MARC 21 in its four spellings, and the selection of its subfields."""
