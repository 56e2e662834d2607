"""Worker processes: one pool for batches, and one supervised subprocess."""
