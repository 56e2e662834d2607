"""From a look at the data to a project that runs."""
