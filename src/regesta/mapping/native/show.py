"""Merged rules as text, each with the file and line that it came from."""

from collections.abc import Iterator

from regesta.mapping.native.rules import Block, Rule, Rules, Written


def show_rules(rules: Rules) -> str:
    lines = [line for name, rule in rules.fields.items() for line in _rule(name, rule)]
    for name, conditions in rules.skips.items():
        lines += [_line(f"skip.{name}", condition) for condition in conditions]
    lines += [_line("hide", selector) for selector in rules.hide]
    return "\n".join(lines)


def _rule(name: str, rule: Rule) -> Iterator[str]:
    for block in rule.blocks:
        yield from _block(name, block)
    for flag in ("required", "hidden", "repeats"):
        if getattr(rule, flag):
            yield f"{name}.{flag} = true  # {rule.origin}"


def _block(name: str, block: Block) -> Iterator[str]:
    for number, source in enumerate(block.sources, 1):
        if isinstance(source, Block):
            yield from _block(f"{name}[{number}]", source)
        else:
            yield _line(name, source)
    if block.each:
        yield _line(f"{name}.each", block.each)
    for inner, rule in block.fields.items():
        yield from _rule(f"{name}.fields.{inner}", rule)
    if block.then:
        yield _line(f"{name}.then", block.then)
    yield from (_line(f"{name}.when", condition) for condition in block.when)
    yield from (_line(f"{name}.unless", condition) for condition in block.unless)


def _line(name: str, written: Written) -> str:
    text = " ".join(line.strip() for line in written.text.splitlines())
    return f"{name} = {text}  # {written.origin}"
