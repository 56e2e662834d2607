"""Invented d:swarm projects, and a short way to write them."""

import json
from urllib.parse import quote_plus

from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from support.mappings import document, record

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
OUT = "http://example.org/out/"
_MADE_UP = "http://data.slub-dresden.de/schemas/1#"
_PREFIXES = {
    "rdf": RDF,
    "dc": "http://purl.org/dc/elements/1.1/",
    "ex": "http://example.org/terms#",
}


def uris(path, base=_MADE_UP):
    """Of a path such as "field/dc:title/rdf:value"."""
    steps = (step.rpartition(":") for step in path.split("/"))
    return [_PREFIXES.get(prefix, base) + quote_plus(name) for prefix, _, name in steps]


def attribute_path(path, base=_MADE_UP):
    return {"attributes": [{"uri": uri} for uri in uris(path, base)]}


def expression(conditions):
    return json.dumps([{"\x1e".join(uris(path)): test} for path, test in conditions.items()])


def source(path, conditions=None, ordinal=None):
    given = conditions and {"expression": expression(conditions)}
    return {"attribute_path": attribute_path(path), "filter": given, "ordinal": ordinal}


def function(name, reads=None, **parameters):
    """It reads the function before it, or all inputs. Those are in0, in1 …, functions f0, f1 …"""
    return name, reads, {key.rstrip("_"): value for key, value in parameters.items()}


def mapping(inputs, output, *functions):
    inputs = [source(each) if isinstance(each, str) else each for each in _listed(inputs)]
    inputs = [each | {"name": f"in{number}"} for number, each in enumerate(inputs)]
    components, reading = [], ",".join(each["name"] for each in inputs)
    for number, (name, reads, parameters) in enumerate(functions):
        components.append(
            {
                "name": f"f{number}",
                "function": {"name": name},
                "parameter_mappings": parameters | {"inputString": reads or reading},
                "output_components": [{"uuid": "next"}] if number + 1 < len(functions) else None,
            }
        )
        reading = f"f{number}"
    variables = {each["name"]: each["name"] for each in inputs}
    transformation = {"parameter_mappings": variables, "function": {"components": components[::-1]}}
    return {
        "name": f"to {output}",
        "input_attribute_paths": inputs,
        "output_attribute_path": {"attribute_path": attribute_path(output, OUT)},
        "transformation": transformation if functions else None,
    }


def project(*mappings, reader=None, keep=None, content=None, multivalue=()):
    """`content` is the content schema's key path and value path."""
    schema = content and {
        "content_schema": {
            "key_attribute_paths": [attribute_path(content[0])],
            "value_attribute_path": attribute_path(content[1]),
        }
    }
    lists = [{"attribute_path": attribute_path(n, OUT), "multivalue": True} for n in multivalue]
    return {
        "mappings": list(mappings),
        "skip_filter": keep and {"expression": expression(keep)},
        "input_data_model": {
            "configuration": {"parameters": reader or {"storage_type": "xml", "record_tag": "r"}},
            "schema": schema,
        },
        "output_data_model": {
            "schema": {"record_class": {"uri": f"{OUT}Book"}, "attribute_paths": lists}
        },
    }


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def load(folder, saved, *layers, hosts=()):
    save(folder / "project.json", saved)
    for number, text in enumerate(layers, 1):
        (folder / f"{number}.toml").write_text(text, encoding="utf-8")
    names = ("project.json", *(f"{number + 1}.toml" for number in range(len(layers))))
    return load_mapping(MappingSpec(names, {}, str(folder), DswarmSettings(allowed_hosts=hosts)))


def mapped(folder, xml, *mappings, **settings):
    """The document for one XML record, on which the evaluator and its trace agree."""
    return document(load(folder, project(*mappings, **settings)), record(xml, "xml"))


def through(folder, values, *functions, hosts=()):
    """What some values become."""
    loaded = load(folder, project(mapping("v", "out", *functions)), hosts=hosts)
    (only,) = loaded.apply(record({"v": values})).documents
    return only.get("out", [])


def _listed(inputs):
    return inputs if isinstance(inputs, list) else [inputs]
