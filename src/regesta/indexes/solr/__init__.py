"""Apache Solr as an index, on a core whose configuration is left as it is. Start with `sink`.

A core is searched by the `search_fields` that `regesta schema --apply` adds, or else by its
`own_fields`. `writer` also serves `convert`, which has no store.
"""
