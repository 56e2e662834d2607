"""Editing a mapping while its results are shown. `bench.Workbench` is the way in."""
