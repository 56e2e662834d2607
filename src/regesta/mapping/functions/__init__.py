"""The built-in steps, grouped by subject."""
