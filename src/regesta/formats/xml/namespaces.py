"""Well-known XML namespaces: their usual prefixes, their URIs, and common variants of those."""

PREFIXES: dict[str, str] = {
    "cc": "http://creativecommons.org/ns#",
    "datacite": "http://datacite.org/schema/kernel-4",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "dcterms": "http://purl.org/dc/terms/",
    "ead": "urn:isbn:1-931666-22-9",
    "edm": "http://www.europeana.eu/schemas/edm/",
    "ese": "http://www.europeana.eu/schemas/ese/",
    "europeana": "http://www.europeana.eu/schemas/ese/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "gml": "http://www.opengis.net/gml",
    "lido": "http://www.lido-schema.org",
    "marc": "http://www.loc.gov/MARC21/slim",
    "mets": "http://www.loc.gov/METS/",
    "mods": "http://www.loc.gov/mods/v3",
    "oai": "http://www.openarchives.org/OAI/2.0/",
    "oai_dc": "http://www.openarchives.org/OAI/2.0/oai_dc/",
    "ore": "http://www.openarchives.org/ore/terms/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdaGr2": "http://rdvocab.info/ElementsGr2/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "srw": "http://www.loc.gov/zing/srw/",
    "srw_dc": "info:srw/schema/1/dc-schema",
    "svcs": "http://rdfs.org/sioc/services#",
    "tei": "http://www.tei-c.org/ns/1.0",
    "wgs84_pos": "http://www.w3.org/2003/01/geo/wgs84_pos#",
    "xlink": "http://www.w3.org/1999/xlink",
    "xsi": "http://www.w3.org/2001/XMLSchema-instance",
}

_TERMS = ("http://purl.org/dc/terms", "https://purl.org/dc/terms/")
_ESE = (
    "http://www.europeana.eu/schemas/ese",
    "http://europeana.eu/terms",
    "http://www.europeana.eu",
)

# Other URIs that real files use for the same vocabulary.
ALIASES: dict[str, tuple[str, ...]] = {
    "cc": ("https://creativecommons.org/ns#",),
    "datacite": ("http://datacite.org/schema/kernel-3",),
    "dc": (
        "http://purl.org/dc/elements/1.1",
        "https://purl.org/dc/elements/1.1/",
        "http://purl.org/dc/elements/1.0/",
    ),
    "dct": _TERMS,
    "dcterms": _TERMS,
    "ead": ("http://ead3.archivists.org/schema/",),
    "edm": ("http://www.europeana.eu/schemas/edm",),
    "ese": _ESE,
    "europeana": _ESE,
    "gml": ("http://www.opengis.net/gml/3.2", "http://www.opengis.net/gml/"),
    "lido": ("http://www.lido-schema.org/", "https://www.lido-schema.org"),
    "marc": ("http://www.loc.gov/MARC21/slim/", "https://www.loc.gov/MARC21/slim"),
    "mods": ("http://www.loc.gov/mods/v3/", "https://www.loc.gov/mods/v3"),
    "oai": ("http://www.openarchives.org/OAI/2.0", "https://www.openarchives.org/OAI/2.0/"),
    "oai_dc": ("http://www.openarchives.org/OAI/2.0/oai_dc",),
    "srw": ("http://docs.oasis-open.org/ns/search-ws/sruResponse",),
    "srw_dc": ("info:srw/schema/1/dc-v1.1",),
    "xlink": ("http://www.w3.org/TR/xlink",),
}

_USUAL_PREFIX = {uri: prefix for prefix, uri in PREFIXES.items()} | {
    uri: prefix for prefix, uris in ALIASES.items() for uri in uris
}


def usual_prefix(uri: str) -> str | None:
    return _USUAL_PREFIX.get(uri)
