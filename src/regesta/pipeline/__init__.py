"""The pipeline: the commands that move records from sources, through mappings, to sinks.

Start at `run` for a project's nightly run. Its steps are `harvest` and `remap`, which map records
into the store, and `sync`, which sends the store's changes to the sinks. Start at `convert` for the
same work without a store. `status`, `export` and `admin` hold the commands that look after a store.
"""
