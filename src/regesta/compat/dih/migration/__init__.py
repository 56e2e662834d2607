"""Migrating a data-config.xml to a native project that gives the same index.

Start at `project`. `source` translates the queries, and `mapping` the fields and transformers.
"""
