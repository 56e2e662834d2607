"""Users' own SQL databases: connecting to them, and reading their rows."""
