"""Searching: a query is answered by an index, and the hits are filled in from the store.

Start with `service.Catalogue`, through which visitors search. `visibility` keeps private data out
of its answers, and `vectors` adds the searches by picture and by colour. `operator_search` and
`heatmap` serve the operator's commands, which see everything.
"""
