"""Input formats: turns files and streams into records, and parses each record.

`inputs` unpacks a file, detects its format and calls that format's `split`. A record is later
parsed on its own, usually in a worker, by `format.parse`. Each family of formats has a package.
Start reading at `format.Format`.
"""
