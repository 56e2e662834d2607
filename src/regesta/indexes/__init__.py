"""Search engines, one package each."""
