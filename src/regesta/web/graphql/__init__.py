"""The GraphQL API: xCurator's schema, which its clients rely on, and a search for any collection.

Start with `schema`, which joins the queries and mutations of the other modules, and `routes`, which
serves it. Class and field names here are public, unless a decorator gives a `name`. Clients see the
`description` arguments, and not the docstrings.
"""
