"""d:swarm's projects and tasks as a mapping dialect.

files ─▶ rules ─▶ evaluator ─┬─ walk: pushes a record's values to the inputs, in order
                             ├─ functions and collectors: pass them on
                             └─ output: gathers what arrives
"""
