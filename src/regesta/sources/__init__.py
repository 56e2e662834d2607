"""Where records come from, night after night."""
