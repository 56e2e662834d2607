"""Files of other tools, run through the one pipeline."""
