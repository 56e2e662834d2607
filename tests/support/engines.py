"""Projects on each of the search engines."""

import regesta
from support.opensearch import Index
from support.projects import Library
from support.solr import schema_xml

ENGINES = ["index", "solr", "opensearch"]


def new_sink(request, engine):
    """The table of a sink that is empty."""
    if engine == "solr":
        core = request.getfixturevalue("solr").create(schema_xml(""), managed=True)
        request.addfinalizer(core.drop)
        return {"solr": core.url}
    if engine == "opensearch":
        index = Index(request.getfixturevalue("opensearch"))
        request.addfinalizer(index.drop)
        return {"opensearch": index.url}
    return {"index": "index"}


def indexed(folder, sink, fields, records, apply=True):
    """A project that has run. `fields` is its [schema.fields]."""
    library = Library(folder)
    library.settings |= {"sinks": {"search": sink}, "schema": {"fields": dict(fields)}}
    library.write("data/records.jsonl", records)
    if apply and "solr" in sink:
        regesta.solr_schema(library.project, apply=True)
    report = library.run()
    assert report.exit_status == 0, report.as_dict()
    return library


def public(*roles, **more):
    return {"role": list(roles), "public": True, **more}


def ids(results):
    return [item.id for item in results.items]


def counts(results):
    return {
        name: [(it.value, it.documents) for it in values] for name, values in results.facets.items()
    }


def cells(heatmap):
    """Counts by each cell's south-western corner."""
    boxes = [heatmap.grid.box_of(it.column, it.row) for it in heatmap.cells]
    return {
        (box.west, box.south): it.documents for box, it in zip(boxes, heatmap.cells, strict=True)
    }
