"""What visitors and curators add to a collection: stories, favourites, ratings and moderation.

Start with `story` for the values, then `queries` and `changes`. The functions take the user who
asks and check their rights, so the portal and GraphQL do not have to.
"""
