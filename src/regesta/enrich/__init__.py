"""Enrichers: models and services that add fields to documents.

Start with `protocol`, which says what an enricher is. The built-in ones are `topics`, `colours`,
`embeddings`, `translation` and `entities`. `pipeline.enrichment` runs them.
"""
