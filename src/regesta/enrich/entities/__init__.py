"""The enricher `[enrich.entities]`: named people, places and organisations, linked to Wikidata.

Start with `enricher`. A document goes through `inputs`, `recognition`, `mentions` and `linking`,
which asks each `authority`: a `label_table` or `wikidata`. `values` reads the stored results.
"""
