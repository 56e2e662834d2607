"""Mappings, which turn one record at a time into documents.

Start with `protocol`, the interface that the rest of regesta uses, and `loader`, which makes a
`Mapping` from the names of presets and files. `native` is regesta's own language, with its built-in
steps in `functions` and its ready-made mappings in presets/. `dialects` finds the languages of
other tools, and `java` has the behaviour of Java's classes on which those rely.
"""
