"""From a draft to its layers, and to a mapping that runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from regesta.editor.confinement import DraftFiles
from regesta.editor.draft import Draft, saved_text
from regesta.editor.subject import Subject
from regesta.errors import ConfigError
from regesta.mapping.loading import load_layers
from regesta.mapping.native.extended import compile_rules
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.merge import check_params, merge
from regesta.mapping.native.rules import Layer


@contextmanager
def drafted(subject: Subject, draft: Draft) -> Iterator[list[Layer]]:
    """The layers, of which the last is the draft. Mappings that are loaded meanwhile see it."""
    files = DraftFiles(subject, draft)
    with files.in_use():
        layers = load_layers(subject.spec)
        files.refuse_new_tables(layers)
        yield layers


def has_rules(layers: list[Layer]) -> bool:
    return any(layer.fields or layer.base for layer in layers)


def compiled(subject: Subject, layers: list[Layer], for_few: bool = False) -> NativeMapping:
    """Call this within `drafted`. The examples are not run."""
    rules = merge(layers)
    check_params(subject.spec.params, rules.params)
    return compile_rules(rules, subject.spec.params, for_few=for_few)


def draft_mapping(subject: Subject, draft: Draft) -> NativeMapping | None:
    """None if it has no rules yet."""
    with drafted(subject, draft) as layers:
        return compiled(subject, layers) if has_rules(layers) else None


def saved_mapping(subject: Subject) -> NativeMapping | None:
    """None if it gives no documents to compare with."""
    try:
        return draft_mapping(subject, Draft(saved_text(subject).text))
    except ConfigError:
        return None
