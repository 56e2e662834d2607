"""The functions of one value. Each is made once from its parameters, and imported only then."""

from collections.abc import Callable
from pkgutil import resolve_name

from regesta.compat.dswarm.functions.parameters import Function, Parameters

_MODULES = {
    "text": """trim case normalize-utf8 constant compose htmlanchor substring replace regexp split
        equals not-equals numfilter urlencode base64 siphash convert-value switch-name-value""",
    "json_paths": "parse-json",
    "tables": "lookup regexlookup whitelist blacklist setreplace",
    "identifiers": "isbn issn dewey",
    "dates": "dateformat timestamp",
    "web": "http-api-request",
    "sql": "sqlmap sql-db-request",
}
FUNCTIONS = {name: module for module, names in _MODULES.items() for name in names.split()}


def make_function(name: str, parameters: Parameters) -> Function:
    target = f"{__name__}.{FUNCTIONS[name]}:{name.replace('-', '_')}"
    make: Callable[[Parameters], Function] = resolve_name(target)
    return make(parameters)
