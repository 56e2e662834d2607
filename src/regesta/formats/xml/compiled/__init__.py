"""The optional compiled XML tree. It reads regular records, and leaves the others to lxml."""
