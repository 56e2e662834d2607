"""Running the enrichers on the published documents, while the next run is free to index.

Start with `update`. `scheduling` finds the pending inputs, and `batch` has an enricher work on
them.
"""
