"""The source `sql = URL`."""
