"""Image files: which a document links to, finding and fetching them, and reading them safely."""
