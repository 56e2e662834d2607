"""Running the examples in mapping files: each is a record with the result that it must give."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from regesta.errors import BadRecord, ConfigError, suggest
from regesta.mapping.native.layers import check_params, merge
from regesta.mapping.native.mapping import NativeMapping, compile_rules
from regesta.mapping.native.rules import Example, Layer
from regesta.model.document import DELETED, to_json
from regesta.model.record import Context, Place, Record

_OAI_RECORD = re.compile(r"<record\b[^>]*>\s*<header\b")


class ExampleResult(Struct):
    """An example, and each way in which the mapping's result differs from it."""

    example: Example
    faults: list[str]

    def __str__(self) -> str:
        return f"{self.example.origin}: the example fails: {'; '.join(self.faults)}."


def run_examples(
    layers: Sequence[Layer], presets: bool = True, interpreted: bool = False
) -> Iterator[ExampleResult]:
    """Try each layer's examples on the layers up to that one, with the example's own parameters."""
    for count, layer in enumerate(layers, 1):
        if not layer.examples or (layer.is_preset and not presets):
            continue
        rules, by_params = merge(layers[:count]), dict[bytes, NativeMapping]()
        for example in layer.examples:
            try:
                check_params(example.params, rules.params)
            except ConfigError as error:
                raise example.origin.error(str(error)) from None
            if (key := to_json(example.params)) not in by_params:
                by_params[key] = compile_rules(rules, example.params, interpreted=interpreted)
            yield ExampleResult(example, list(_faults(example, by_params[key])))


def check_examples(layers: Sequence[Layer]) -> None:
    """Raise `ConfigError` if an example in the user's own layers fails."""
    failed = [str(result) for result in run_examples(layers, presets=False) if result.faults]
    if failed:
        raise ConfigError("\n".join(failed))


def example_record(example: Example, mapping: NativeMapping) -> Record:
    """Return an example's text as a record in the format that the mapping reads."""
    text = example.record.strip("\n")
    record_format = mapping.reader.example_format
    context = Context(record_format)
    if text.lstrip().startswith("<"):
        from regesta.formats.xml.namespaces import PREFIXES

        text = text.strip()
        context = Context(
            "marcxml" if record_format == "marctext" else record_format,
            envelope="oai" if _OAI_RECORD.match(text) else "",
            namespaces=tuple((PREFIXES | mapping.rules.namespaces).items()),
        )
    return Record(text.encode(), context, Place("example", 1))


def _faults(example: Example, mapping: NativeMapping) -> Iterator[str]:
    try:
        mapped = mapping.apply(example_record(example, mapping))
    except BadRecord as reject:
        if not example.rejected:
            yield f"the record is rejected ({reject})"
        return
    if example.rejected:
        yield "the record is not rejected"
    elif mapped.skipped != example.skipped:
        wanted = f'skipped as "{example.skipped}"' if example.skipped else "kept"
        found = f'skipped as "{mapped.skipped}"' if mapped.skipped else "kept"
        yield f"the record is {found}, not {wanted}"
    elif not mapped.skipped:
        known = [*mapping.rules.fields, DELETED]
        for name, expected in example.expect.items():
            found = mapped.documents[0].get(name, [])
            if name not in known:
                yield f'there is no field "{name}".{suggest(name, known)}'.rstrip(".")
            elif found != expected:
                yield f"{name} is {_show(found)}, not {_show(expected)}"


def _show(value: Any) -> str:
    return "absent" if value == [] else to_json(value).decode()
