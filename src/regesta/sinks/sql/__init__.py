"""Writing documents as rows of tables that exist already, for `regesta load`.

Start at `writer`. `loader` decides what to insert and update, and `table` runs the statements.
"""
