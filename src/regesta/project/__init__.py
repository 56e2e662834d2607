"""Projects: `loader` reads a `regesta.toml` into a `Project`, which holds the configured parts."""
