"""From a data-config.xml to a native project that gives the same index."""
