"""Projects: `loader` reads a `regesta.toml` into a `Project`, which holds the configured parts."""

# Here, because the modules of this package are too slow to import for `--help` and `convert`.
PROJECT_FILE = "regesta.toml"
