"""The last step of a run, which makes the linked images ready to be shown."""
