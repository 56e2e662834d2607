"""Writing documents as rows of tables that exist already."""
