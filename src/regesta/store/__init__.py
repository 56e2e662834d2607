"""Records, documents, runs and rejects in SQL."""
