"""`regesta.toml` to configured parts."""
