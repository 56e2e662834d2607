"""Sinks and writers for files and SQL tables. (Search indexes are in `indexes`.)

A writer, in `writers`, puts documents into one file. A sink, in `files`, keeps files up to date
with the store from run to run. `registry` names every kind of sink.
"""
