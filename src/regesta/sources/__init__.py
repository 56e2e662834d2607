"""Sources: where records come from. Each one harvests what has changed since its last run.

Start at `registry`, which names the kinds: `files`, `oai`, `rest` and `sql`. A source yields the
events that `regesta.model` defines.
"""
