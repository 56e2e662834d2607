"""The native dialect: regesta's own mapping language, written in TOML.

Start with `mapping`. On its way there, a mapping passes through these modules:

    parser       reads one file into a `Layer` of `rules`
    layers       finds the files and merges their rules
    binder       resolves chains (`syntax`), `selectors` and `steps` into a `program`
    codegen      writes the program as one fast Python function
    interpreter  runs the same program step by step, for traces
"""
