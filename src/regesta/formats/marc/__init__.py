"""MARC 21 in four formats: `iso2709`, `marcxml`, `marcjson` and `marctext`.

Each parses to a `record.MarcRecord`. A mapping takes values from it with the selectors of
`selector`, which `selection` evaluates, in compiled code where it can.
"""
