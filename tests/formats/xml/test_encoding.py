import pytest

from regesta.formats.xml.encoding import UNDECLARED_UTF8
from support.reading import read_as


def read(texts, written, declared="ISO-8859-1", **options):
    items = "".join(f"<item>{text}</item>" for text in texts)
    data = f'<?xml version="1.0" encoding="{declared}"?><all>{items}</all>'.encode(written)
    reading = read_as("xml", data, record="item", **options)
    return [body.text for body in reading.bodies], reading.notices


@pytest.mark.parametrize("declared", ["ISO-8859-1", "latin1", "windows-1252"])
@pytest.mark.parametrize("start", ["", "ASCII " * 500_000], ids=["at once", "late"])
def test_utf8_that_declares_latin1_is_read_as_utf8(declared, start):
    texts = [f"{start}Fähre", "“Ærø”"]
    assert read(texts, "utf-8", declared) == (texts, [UNDECLARED_UTF8])


@pytest.mark.parametrize("texts", [["Fähre"], ["Fuß\xa0weg", "Öl"], ["FÃ¤hre", "Mühle"]])
def test_true_latin1_stays_latin1(texts):
    assert read(texts, "latin-1") == (texts, [])


def test_windows_quotation_marks_survive_a_declaration_of_latin1():
    texts = ["„Fähre“ für 5 €", "Œuvre"]
    assert read(texts, "cp1252") == (texts, [])


def test_an_encoding_that_the_user_names_is_never_doubted():
    assert read(["Fähre"], "utf-8", encoding="latin-1") == (["FÃ¤hre"], [])


@pytest.mark.parametrize("start", ["", "a"])
def test_utf8_is_recognised_wherever_the_sample_cuts_a_character(start):
    texts = [start + "ä" * 100_000]
    assert read(texts, "utf-8") == (texts, [UNDECLARED_UTF8])
