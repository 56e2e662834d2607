"""Access to users' own SQL databases. (Regesta's own database is `store`.)

Start at `database`, which connects, and `snapshot`, which reads. `lexer` splits SQL text.
"""
