"""The DataImportHandler's dialect: a data-config.xml's fields and transformers as a mapping."""
