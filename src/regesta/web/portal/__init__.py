"""The portal: the pages that visitors see, rendered on the server.

The pages go by the roles in a project's schema, not by its field names. Start with `routes`, which
has the pages for searches and objects. `accounts`, `moderation`, `stories` and `story_editor` have
the other pages, and `context` is what each of their handlers gets.
"""
