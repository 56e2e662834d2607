"""The source `sql = URL`: the rows of a query or table, each with its child rows.

Start at `source`. `rows` reads rows with their children, and `changes` finds the changed ones.
"""
