"""Solr's DataImportHandler (DIH): running a data-config.xml as a project.

Start at `handler`, which turns each request into a run. `config` reads the file. `source` runs its
queries and yields one tree of rows for each document, and `mapping` turns such a tree into the
document. `migration` writes a native project that gives the same index.
"""
