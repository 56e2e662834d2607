"""The compiled XML tree gives lxml's answers to XPath, or declines the record."""

from regesta.formats.xml.compiled.tree import TreeReader
from support.xml_samples import BRANCHING, EVERYTHING, agrees, damaged, some_record, some_xpath

READER = TreeReader({})


def trials(rng):
    record = some_record(rng)
    for each in (BRANCHING, record):
        yield "answered" if agrees(READER, each, some_xpath(rng)) else "declined"
    for each in (record, *(damaged(record, rng) for _ in range(10))):
        yield "answered" if agrees(READER, each, *EVERYTHING) else "declined"
