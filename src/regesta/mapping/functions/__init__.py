"""The built-in steps, one module a subject.

A step's docstring is its manual: a line of help, perhaps a paragraph, and examples that the tests
run. The loader imports the modules in this order until it finds a name, so the commonest come
first and each leaves what is heavy until it is used.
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
