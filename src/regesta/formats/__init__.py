"""Bytes to records: find inputs, tell their format, split them and parse each record."""
