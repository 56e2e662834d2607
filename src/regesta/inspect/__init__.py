"""Answers about records, mappings and a project. Nothing here changes the store.

Start with the module of each command: `profile` (what the records hold), `plan` (what an edited
mapping would change) and `why` (the history of one record). They build on `source_fields`, `stats`,
`coverage` and `lineage`, as do `regesta init` and the workbench.
"""
