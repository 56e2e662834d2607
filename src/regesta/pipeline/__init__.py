"""The work itself: convert, run, undo and verify."""
