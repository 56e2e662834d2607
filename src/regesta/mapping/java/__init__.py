"""The behaviour of Java's own classes, for the dialects of tools that were written in Java."""
