"""One file for each released format of the store."""
