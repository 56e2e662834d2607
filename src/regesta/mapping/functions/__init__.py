"""The built-in steps, with one module for each subject.

A step's docstring is its entry in the manual: a line of help, perhaps a paragraph, and examples
that the tests run. A module's first line is the heading of its section. The modules are imported in
the order of `MODULES` until a step is found, so the commonest come first, and each imports heavy
libraries only when a step needs them.
"""

MODULES = (
    "lists",
    "text",
    "lookup",
    "conditions",
    "cataloguing",
    "identifiers",
    "years",
    "languages",
    "objects",
    "names",
    "dates",
    "markup",
    "dublin_core",
    "coordinates",
    "types",
    "museum",
    "php",
    "java",
)
