"""The truth that every sink follows: records, documents, runs and rejects in SQL.

A source's deliveries are `records`. What the mapping made of them are `versions`, of which one
per id is published in `documents`. An id whose records changed waits in `pending` until its winner
is published, which is what lets a run stop anywhere and a hold keep a removal back.
"""
