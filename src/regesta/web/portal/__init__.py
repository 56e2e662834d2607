"""The pages that visitors see. They go by the schema's roles, and are rendered on the server."""
