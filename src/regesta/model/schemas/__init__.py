"""Where schemas come from: built in, a Solr schema file, or a table in the project file."""

from regesta.model.schemas.loading import load_schema, schema_from_table

__all__ = ["load_schema", "schema_from_table"]
