"""The address at which cron jobs call the DataImportHandler."""
