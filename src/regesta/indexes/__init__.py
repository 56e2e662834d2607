"""Search indexes, with one package for each engine: `embedded`, `solr` and `opensearch`.

Each has a `sink`, which writes documents, and a `reader`, which answers a `Query`. The engines give
the same answers because they share `entry` (the fields of a document), `query_builder` (the matches
for a text) and `analysis` (the words of both). Start with `entry`.
"""
