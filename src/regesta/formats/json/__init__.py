"""The format `json`: JSON lines, arrays, consecutive objects, and records inside an envelope.

`splitter` finds the records with the help of `scanner`, and `parser` parses each one.
"""
