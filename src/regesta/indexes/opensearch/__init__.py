"""OpenSearch, by those of its requests that Elasticsearch shares."""
