"""Links: the paths of pages, addresses in records, and the pages that explain licences."""

import re
from urllib.parse import quote

from msgspec import Struct

from regesta.images.urls import host_of


def web_link(text: str) -> str | None:
    """Return a value if it is an http or https address, so that `javascript:` stays text."""
    return text if host_of(text) and " " not in text else None


_COMMONS = "https://creativecommons.org"
_CODE = re.compile(r"CC[ -](BY(?:-NC)?(?:-ND|-SA)?)[ -](\d\.\d)", re.I)
_ZERO = re.compile(r"CC0(?:[ -]1\.0)?|https?://creativecommons\.org/publicdomain/zero/\S*", re.I)
_LICENCE = re.compile(r"https?://creativecommons\.org/licenses/([a-z-]+)/(\d\.\d)\S*")
_MARK = re.compile(r"https?://creativecommons\.org/publicdomain/mark/\S*")
_STATEMENT = re.compile(r"https?://rightsstatements\.org/(?:vocab|page)/([\w-]+)/\S*")
_STATEMENTS = {
    "InC": "In Copyright",
    "InC-EDU": "In Copyright – Educational Use Permitted",
    "InC-NC": "In Copyright – Non-Commercial Use Permitted",
    "InC-OW-EU": "In Copyright – EU Orphan Work",
    "NoC-NC": "No Copyright – Non-Commercial Use Only",
    "NoC-OKLR": "No Copyright – Other Known Legal Restrictions",
    "NoC-US": "No Copyright – United States",
    "NKC": "No Known Copyright",
    "CNE": "Copyright Not Evaluated",
    "UND": "Copyright Undetermined",
}


class LicenceLink(Struct, frozen=True):
    """The short name of a licence or rights statement, and a page that explains it."""

    label: str
    link: str | None


def licence_link(statement: str) -> LicenceLink:
    """Recognise a licence or rights statement. An unknown one keeps its own words."""
    link = web_link(statement)
    if _ZERO.fullmatch(statement):
        return LicenceLink("CC0 1.0", link or f"{_COMMONS}/publicdomain/zero/1.0/")
    if found := _CODE.fullmatch(statement) or _LICENCE.fullmatch(statement):
        terms, version = found.groups()
        link = link or f"{_COMMONS}/licenses/{terms.lower()}/{version}/"
        return LicenceLink(f"CC {terms.upper()} {version}", link)
    if _MARK.fullmatch(statement):
        return LicenceLink("Public Domain Mark 1.0", link)
    found = _STATEMENT.fullmatch(statement)
    return LicenceLink(_STATEMENTS.get(found[1], statement) if found else statement, link)


def object_path(id: str) -> str:
    return f"/object/{quote(id, safe='')}"


def story_path(id: str) -> str:
    return f"/stories/{quote(id, safe='')}"
