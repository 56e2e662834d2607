"""The examples in the README and under docs/."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from textwrap import dedent

import pytest

from support import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"([^\n]*)\n+^ *```(\w+)\n(.*?)^ *```", re.M | re.S)
_REDIRECTION = re.compile(r"\s\d?[<>]+\s*[^\s'\"]+(?=\s|$)")


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    section: str  # the nearest second-level heading above it
    lead: str  # the line of prose before it
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


@cache
def blocks(*languages):
    """The fenced blocks in these languages, or all."""
    found = []
    for page in PAGES:
        text = page.read_text("utf-8")
        for match in _BLOCK.finditer(text):
            line = text.count("\n", 0, match.start(2)) + 1
            *_, section = "", *re.findall(r"^## (.*)", text[: match.start(2)], re.M)
            found.append(Block(page, line, section, match[1], match[2], dedent(match[3])))
    return [block for block in found if block.language in languages or not languages]


def examples(*languages, marks=lambda block: ()):
    """Repeats a test for each block. Plugins have their own tests, which install them first."""
    found = [block for block in blocks(*languages) if block.page.name != "plugins.md"]
    cases = [pytest.param(block, marks=marks(block), id=str(block)) for block in found]
    return pytest.mark.parametrize("block", cases)


def calls(script):
    """The arguments of each call of regesta in some lines of shell."""
    for line in script.replace("\\\n", " ").splitlines():
        if re.search(r"\bregesta\s", line):
            lexer = shlex.shlex(_REDIRECTION.sub("", line), posix=True, punctuation_chars="&|;")
            lexer.whitespace_split = True
            for _, words in groupby(lexer, key=lambda word: word in ("&&", "||", "|", ";", "$")):
                program, *arguments = words
                if program == "regesta":
                    yield arguments
