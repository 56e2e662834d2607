"""Collect the portal's messages in portal.pot, and bring each .po file up to date with it.

New messages appear untranslated, and those that are no longer used are removed.
"""

from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

import regesta
from regesta.web.portal.i18n import LOCALES, TEMPLATE
from regesta.web.portal.labels import label_messages

EXTRACTORS = [("**.py", "python"), ("web/portal/templates/**.html", "jinja2.ext:babel_extract")]
KEYWORDS = {**DEFAULT_KEYWORDS, "Translatable": None}
HEADER = """\
# The messages of regesta's portal. docs/portal.md says how to add a language.
# Keep each {name} in braces as it is."""


def collect_messages() -> Catalog:
    catalog = Catalog(project="regesta", header_comment=HEADER, charset="utf-8")
    package = Path(regesta.__file__).parent
    for file, _, message, _, context in extract_from_dir(package, EXTRACTORS, keywords=KEYWORDS):
        catalog.add(message, locations=[(file, None)], context=context)
    for context, label in label_messages():
        catalog.add(label, locations=[("web/portal/labels.toml", None)], context=context)
    return catalog


def write(catalog: Catalog, path: Path) -> None:
    with path.open("wb") as stream:
        write_po(stream, catalog, width=100, ignore_obsolete=True)


def main() -> None:
    template = collect_messages()
    write(template, TEMPLATE)
    for path in LOCALES.glob("*.po"):
        with path.open("rb") as stream:
            catalog = read_po(stream, path.stem)
        catalog.update(template, no_fuzzy_matching=True)
        write(catalog, path)


if __name__ == "__main__":
    main()
