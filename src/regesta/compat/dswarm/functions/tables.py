"""Functions with a table or a list of their own."""

import re

from regesta.compat.dswarm.functions.parameters import Function, Parameters
from regesta.mapping.java.regex import JavaPattern


def lookup(parameters: Parameters) -> Function:
    table, default = parameters.table(), parameters.get("default")
    return lambda value: table.get(value, default)


def regexlookup(parameters: Parameters) -> Function:
    table = [(JavaPattern(key), entry) for key, entry in sorted(parameters.table().items())]
    default = parameters.get("default")
    return lambda value: next((entry for key, entry in table if key.fullmatch(value)), default)


def whitelist(parameters: Parameters) -> Function:
    listed = frozenset(parameters.entries())
    return lambda value: value if value in listed else None


def blacklist(parameters: Parameters) -> Function:
    listed = frozenset(parameters.entries())
    return lambda value: None if value in listed else value


def setreplace(parameters: Parameters) -> Function:
    table = parameters.table()
    keys = sorted(filter(None, table), key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, keys)) or "(?!)")
    return lambda value: pattern.sub(lambda found: table[found[0]], value)
