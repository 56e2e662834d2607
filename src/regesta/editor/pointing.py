"""The rule that a person means by pointing at a source field and then at a target field."""

from regesta.editor.parts import Data, gives_one, pieces_of
from regesta.errors import ConfigError
from regesta.formats.format import FORMATS
from regesta.inspect.source_fields import child_selector, keys_of
from regesta.mapping.native.syntax import parse_call
from regesta.model.schema import Schema

_OF_OBJECTS = ("field(", "pair(")  # perhaps; their steps would not suit text
_FROM_ANYWHERE = ("value(", "field(", "param(", "meta(", "template(")


def first_chain(selector: str, target: str, schema: Schema) -> str:
    """With the steps that give the field the shape which the schema asks for."""
    field = schema.field(target)
    if field and "years" in field.roles and field.type == "object":
        return f"{selector} | year_range | widest"
    is_single = target == "id" or "." in target or (field and not field.multiple)
    return f"{selector} | first" if is_single else selector


def add_selector(rule: Data, selector: str, chain: str) -> None:
    """A single value gets it as a fallback, and a list as more values, through the same steps."""
    if "fields" in rule:
        raise ConfigError("this field holds objects. Point at one of their parts.")
    sources = rule.setdefault("from", [])
    conditions = [key for key in ("when", "unless") if key in rule]
    is_plain = len(sources) == 1 and isinstance(sources[0], str) and not conditions
    if is_plain and not any(it.startswith(_OF_OBJECTS) for it in (sources[0], selector)):
        head, *steps = pieces_of(sources[0])
        is_fallback = steps[-1:] == ["first"]
        sources[0] = " | ".join([f"{head}{' else' if is_fallback else ','} {selector}", *steps])
        return
    if sources and gives_one(rule):
        rule.setdefault("then", "first")
    if conditions:
        sources[:] = [{"from": sources[:]} | {key: rule.pop(key) for key in conditions}]
    sources.append(chain)


def add_to_objects(rule: Data, target: str, selector: str, schema: Schema, kind: str) -> None:
    """For a target such as `images.url`: one object for each of the source field's groups."""
    name = target.partition(".")[2]
    if not rule and not selector.startswith(_FROM_ANYWHERE):
        rule["each"] = _group_of(selector, kind) or selector
    if pairs := _as_pairs(rule, selector, kind):
        pairs[name] = selector
        pair = f"pair({', '.join(f'{key}={each}' for key, each in pairs.items())})"
        steps = pieces_of(rule["from"][0])[1:] if "from" in rule else []
        rule |= {"from": [" | ".join([pair, *steps])], "each": None, "fields": {}}
        return
    if "from" in rule:
        raise ConfigError(f'"{target}" is not made by a rule of its own. Change it in the text.')
    inner = seen_from(rule.get("each"), selector, kind)
    part = rule.setdefault("fields", {}).setdefault(name, {})
    add_selector(part, inner, first_chain(inner, target, schema))


def seen_from(each: str | None, selector: str, kind: str) -> str:
    """The selector as a rule within `each` has to write it."""
    if not each or selector.startswith(_FROM_ANYWHERE):
        return selector
    group = each.partition("[")[0]
    if selector == group:
        return "."
    mark = "$" if kind == "marc" else "." if FORMATS[kind].family == "data" else "/"
    if kind == "marc" and selector[:3] in each and mark in selector:
        return selector[3:]
    if selector.startswith(group + mark):
        return selector[len(group) + 1 :]
    if mark != "/" or not group.replace("/", "").replace(".", "").replace(":", "").isidentifier():
        raise ConfigError(
            f"these objects are made from {each}, and {selector} is not within that."
            ' Map it to a field of its own, and use field("…") here.'
        )
    return "../" * (group.count("/") + 1) + selector


def _group_of(selector: str, kind: str) -> str:
    if kind == "marc":
        return selector[:3]
    if FORMATS[kind].family != "data":
        return selector.rpartition("/")[0]
    group = ""
    for key in keys_of(selector)[:-1]:
        group = child_selector(group, key)
    return group


def _as_pairs(rule: Data, selector: str, kind: str) -> dict[str, str]:
    """Two ungrouped source fields are parallel lists, such as names and roles."""
    if kind == "marc" or selector.startswith(_FROM_ANYWHERE) or _group_of(selector, kind):
        return {}
    if len(sources := rule.get("from", ())) == 1 and isinstance(sources[0], str):
        call = parse_call(pieces_of(sources[0])[0])
        return dict(call.keywords) if call and call.name == "pair" else {}
    fields = rule.get("fields", {})
    is_plain = list(fields.values()) == [{"from": [". | first"]}]
    return {next(iter(fields)): rule["each"]} if is_plain else {}
