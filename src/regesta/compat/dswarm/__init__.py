"""The d:swarm dialect: runs the projects that d:swarm saved, and migrates them to native rules.

Start with `dialect`, the entry in the registry, and `mapping`. A project is read (`project_file`),
its mappings are resolved (`rules`) and compiled (`evaluator`). Each record is parsed into a `tree`,
and one `walk` through it pushes the values through `functions` and `collectors` to the `output`.
`tpu` runs a batch configuration, `exports` writes d:swarm's formats, and `migration` uses the
`translator`.
"""
