"""Solr's DataImportHandler: a data-config.xml becomes a project, and its requests become runs."""
