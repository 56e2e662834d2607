"""The optional compiled MARC scanner. It reads regular records, and leaves the others to Python."""
