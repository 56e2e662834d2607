"""Other tools' files, run through regesta's own pipeline.

Each tool has a package with its dialect, its runner and its migration: `dih` for Solr's
DataImportHandler, and `dswarm`. The core finds their dialects through `mapping.dialects`.
"""
