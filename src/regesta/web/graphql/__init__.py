"""The GraphQL API: the contract of xCurator, and a search that serves any schema."""
