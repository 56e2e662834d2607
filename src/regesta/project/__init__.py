"""From regesta.toml to configured parts."""
