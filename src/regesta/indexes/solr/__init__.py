"""Apache Solr, on a core whose configuration is left as it is."""
