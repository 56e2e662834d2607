"""The fuzz targets, one for each parser. Each module's docstring states what it checks."""
