"""The enricher `[enrich.colours]`: the colours of each picture's object and of its backdrop.

Start with `enricher`. `palette` and `backdrop` do the work, and need NumPy, SciPy and libvips.
"""
