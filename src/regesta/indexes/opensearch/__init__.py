"""OpenSearch as an index, using only requests that Elasticsearch shares. Start with `sink`."""
