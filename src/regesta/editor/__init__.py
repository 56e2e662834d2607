"""The workbench's logic: editing a mapping while its results are shown. `web.workbench` has the
pages.

Start with `workbench.Workbench`. It opens a `workspace`, takes a `draft` with each request, and
runs a `preview`, one of the `edits` or a question about the whole `collection` as one of its
`tasks`. The "own layer" is the one mapping file that is edited, on top of any that it extends.
"""
