"""regesta's own mapping language.

files ─ layers ─▶ merge ─▶ bind ─▶ program ─┬─ generate: one fast Python function
                                             └─ trace: the same steps, with their values
"""
