"""The values and protocols that all layers share.

A source (`harvest`) delivers records (`record`), and a mapping makes documents (`document`) of
them. These follow a `schema`, go to a `sink`, and are searched with a `query`. Start reading at
`record`.
"""
