"""The manual's pages lead to each other."""

import re

import pytest

from support import ROOT
from support.manual import PAGES, README

FOR_CONTRIBUTORS = [ROOT / "CONTRIBUTING.md", ROOT / "SECURITY.md"]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


@pytest.mark.parametrize("page", [*PAGES, *FOR_CONTRIBUTORS], ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
    links = re.findall(r"\]\((?!\w+:)([^)\s]*)\)", prose)
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_front_page_lists_every_page():
    front = ROOT / "docs/index.md"
    others = {page.name for page in PAGES if page not in (README, front)}
    assert others - set(re.findall(r"\]\(([\w-]+\.md)\)", front.read_text())) == set()
