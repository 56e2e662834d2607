"""Turn library, archive and museum records from many sources into one search index."""
