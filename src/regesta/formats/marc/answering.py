"""What each kind of selector gives, in plain Python. The compiled scanner must agree with it."""

from typing import Any

from regesta.formats.marc.canonical import to_marcxml
from regesta.formats.marc.record import ControlField, DataField, Field, MarcRecord
from regesta.formats.marc.selector import FieldTest, Selector
from regesta.formats.marc.text import NONFILING_INDICATOR, filing_form, tidy


def passes(field: Field, tests: tuple[FieldTest, ...]) -> bool:
    return all(_holds(field, test) != test.negated for test in tests)


def take(selector: Selector, field: Field, marc: MarcRecord) -> list[Any]:
    """The selector's values from one of the record's fields, whatever its tag."""
    if selector.tests and not passes(field, selector.tests):
        return []
    if selector.take == "parts":
        return [[take(part, field, marc) for part in selector.parts]]
    if selector.take == "marcxml":
        return [to_marcxml(marc)]
    if selector.take == "tag":
        values = [tidy(field.tag)]
    elif isinstance(field, ControlField):
        values = _from_control_field(selector, field)
    else:
        values = _from_data_field(selector, field)
    return [value for value in values if value]


def _from_control_field(selector: Selector, field: ControlField) -> list[str]:
    if selector.take == "span":
        return [tidy(field.text[selector.start : selector.end])]
    if selector.take == "joined" and not selector.codes:
        return [tidy(field.text)]
    return []


def _from_data_field(selector: Selector, field: DataField) -> list[str]:
    if selector.take in ("span", "ind1", "ind2"):
        return [] if selector.take == "span" else _subjects(field, selector.take)
    values = _subfields(selector, field)
    if selector.take != "subfields":
        values = [" ".join(filter(None, values))]
    if selector.trim_end and selector.take != "text":
        values = [value.rstrip(selector.trim_end).rstrip() for value in values]
    return values


def _subfields(selector: Selector, field: DataField) -> list[str]:
    codes = set(selector.codes)
    if not selector.filing:
        return [tidy(text) for code, text in field.subfields if not codes or code in codes]
    title, nonfiling = _title_position(field), _nonfiling(field)
    return [
        filing_form(text, nonfiling if position == title else 0)
        for position, (code, text) in enumerate(field.subfields)
        if not codes or code in codes
    ]


def _title_position(field: DataField) -> int | None:
    """The non-filing characters are those of the first $a, or of $t where there is none."""
    codes = [code for code, _ in field.subfields]
    return next((codes.index(code) for code in "at" if code in codes), None)


def _nonfiling(field: DataField) -> int:
    links = _subjects(field, "for") if field.tag == "880" else []
    which = NONFILING_INDICATOR.get(links[0] if links else field.tag)
    indicator = field.ind1 if which == 1 else field.ind2
    return int(indicator) if which and "0" <= indicator <= "9" else 0


def _holds(field: Field, test: FieldTest) -> bool:
    subjects = _subjects(field, test.subject) if isinstance(field, DataField) else []
    if not test.values:
        return any(subjects)
    return any(tidy(value) in subjects for value in test.values)


def _subjects(field: DataField, subject: str) -> list[str]:
    if subject in ("ind1", "ind2"):
        return [tidy(getattr(field, subject))]
    if subject == "for":
        return [link[:3] for link in _subjects(field, "$6")]
    return [tidy(text) for code, text in field.subfields if code == subject[1:]]
