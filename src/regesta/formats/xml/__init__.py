"""The XML formats: Dublin Core, ESE, EDM, LIDO and any other, also inside OAI-PMH and SRU replies.

A file is never parsed as a whole, so that damage costs only one record. `splitter` finds the
records in the bytes, `extraction` copies each one out, and `parser` parses it alone with lxml.
Start reading at `splitter.split`.
"""
