"""`regesta init`: look at the data, and write a project that runs.

Start with `project.init`. It finds the sources (`files`, `oai`, `sql`). For a source with no preset
it then describes the fields (`fields`, `keywords`), chooses a key (`keys`), guesses what the fields
are for (`roles`), and drafts a mapping and a schema (`mapping_draft`, `schema_draft`).
"""
