"""The manual as MkDocs builds it."""

import json
import subprocess
import sys

import pytest
from lxml import html
from markdown_it import MarkdownIt

from support import ROOT
from support.manual import PAGES, README

SITE_PAGES = [page for page in PAGES if page != README]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Links are left to `make docs`, which builds strictly."""
    folder = tmp_path_factory.mktemp("site")
    build = (sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder)
    subprocess.run(build, cwd=ROOT, check=True)
    return folder


def built(site, page):
    return html.fromstring((site / f"{page.stem}.html").read_text("utf-8"))


def texts(root):
    """The headings, list items, table cells and code blocks, without white space."""
    found = root.iter("h1", "h2", "h3", "li", "th", "td", "pre")
    return [(it.tag, "".join(it.text_content().split()).removesuffix("¶")) for it in found]


@pytest.mark.parametrize("page", SITE_PAGES, ids=lambda page: page.name)
def test_a_page_reads_the_same_on_the_site_as_on_a_forge(site, page):
    on_a_forge = MarkdownIt("commonmark").enable("table").render(page.read_text("utf-8"))
    assert texts(built(site, page).find(".//article")) == texts(html.fromstring(on_a_forge))


def test_no_page_loads_anything_from_another_host(site):
    loaded = {it for page in SITE_PAGES for it in built(site, page).xpath("//@src | //link/@href")}
    assert "site.css" in loaded
    assert [address for address in loaded if "//" in address] == []


def test_the_search_knows_the_sections_of_pages(site):
    entries = json.loads((site / "search/search_index.json").read_bytes())["docs"]
    assert "operations.html#spared-records" in {entry["location"] for entry in entries}
