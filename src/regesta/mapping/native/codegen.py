"""Code generation: a program as Python functions, which must agree with the `interpreter`.

Of the mapping's own text, only the names of fields enter the code, as literals. Everything else is
passed in variables.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from time import perf_counter_ns
from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.native import program as ir
from regesta.mapping.origin import Origin
from regesta.mapping.values import as_text, distinct, flatten, is_met
from regesta.model.document import Fields
from regesta.model.record import Header, Record

_FILE = "<mapping>"
_IS_FILLED = "value and (value := value.strip())"
_UNIQUE = "if len({0}) > 1: {0} = distinct({0})"
_UNIQUE_TEXT = "if 1 < len({0}) > len({{*{0}}}): {0} = [*dict.fromkeys({0})]"
_MOST_ADDED_IN_PAIRS = 4  # each addition makes a new list
_DEEPEST_CONDITION = 60  # each is a level of indentation, of which Python allows 100


class GeneratedCode:
    """A program's two functions.

    `document` returns a record's fields, or the name of the skip that applies. `identity` returns
    only its ids. If `nanoseconds` is given, the time that each rule takes is added to it.
    """

    document: Callable[[Any, Record, Header | None], Fields | str]
    identity: Callable[[Any, Record, Header | None], Fields]

    def __init__(self, program: ir.Program, nanoseconds: Counter[str] | None = None) -> None:
        code = _CodeWriter(nanoseconds)
        code.function("document", program.fields, program.skips)
        code.function("identity", program.identity, ())
        exec(compile("\n".join(code.lines), _FILE, "exec"), code.globals)
        self.document, self.identity = code.globals["document"], code.globals["identity"]
        self._step_on_line = code.step_on_line

    def reject_for(self, error: BaseException) -> BadRecord:
        """Return the reject for an exception in this code, naming the step that raised it."""
        frame = error.__traceback__
        while frame and frame.tb_frame.f_code.co_filename != _FILE:
            frame = frame.tb_next
        if frame and frame.tb_lineno in self._step_on_line:
            return ir.step_failure(*self._step_on_line[frame.tb_lineno], error)
        return ir.selector_failure(error)


class _CodeWriter:
    """Writes the lines of the functions.

    A method that returns text has written lines that leave a list in the variable of that name.
    Variables share lists, so a finished list is never changed. None may stand for an empty list.
    """

    def __init__(self, nanoseconds: Counter[str] | None) -> None:
        self._nanoseconds = nanoseconds
        self.lines: list[str] = []
        self.step_on_line: dict[int, tuple[ir.Step, Origin]] = {}
        helpers = (as_text, distinct, is_met, perf_counter_ns, flatten)
        self.globals: dict[str, Any] = {helper.__name__: helper for helper in helpers}
        self._depth = 0
        self._numbers = count()
        self._last_test: tuple[str, int, int] | None = None  # variable, depth, lines at its end
        self._variables: dict[ir.ProgramField, str] = {}

    def function(
        self, name: str, fields: Sequence[ir.ProgramField], skips: Sequence[ir.Skip]
    ) -> None:
        self._variables.clear()
        with self._block(f"def {name}(node, record, header)"):
            for skip in skips:
                self._fields(skip.needs, "node")
                rule = f"skip.{skip.name} ({skip.conditions[0].origin})"
                with self._timing(rule, "node"), self._conditions(skip.conditions, (), "node"):
                    self._write(f"return {self._constant(skip.name)}")
            self._write(f"return {self._object(fields, 'node')}")

    def _object(self, fields: Sequence[ir.ProgramField], node: str) -> str:
        target = self._assign("{}")
        for field in fields:
            self._fields([field], node)
            values = self._variables[field]
            if field.is_pair:
                self._write_if(values, f"{target}[{values}[0]] = {values}[1]")
            elif not field.hidden:
                value = f"{values}[0]" if field.single else values
                self._write_if(values, f"{target}[{field.name!r}] = {value}")
        return target

    def _fields(self, fields: Iterable[ir.ProgramField], node: str) -> None:
        for field in fields:
            if field not in self._variables:
                with field.origin.locating_errors():
                    self._fields(field.needs, node)
                with self._timing(f"{field.name} ({field.origin})", node):
                    self._variables[field] = self._field(field, node)

    @contextmanager
    def _timing(self, rule: str, node: str) -> Iterator[None]:
        """Time the lines written meanwhile. An object's fields count towards the rule that makes
        it.
        """
        if self._nanoseconds is None or node != "node":
            yield
            return
        start = self._assign("perf_counter_ns()")
        with self._block("try"):
            yield
        with self._block("finally"):
            total = f"{self._constant(self._nanoseconds)}[{self._constant(rule)}]"
            self._write(f"{total} += perf_counter_ns() - {start}")

    def _field(self, field: ir.ProgramField, node: str) -> str:
        if field.single:
            values = self._either(field.chains, node)
            if len(field.chains) > 1 or not field.chains[0].is_single:
                self._write_if(values, f"{values} = {values}[:1]")
        else:
            values = self._all(field.chains, node)
            if not (field.repeats or field.copies_distinct_values):
                self._write_if(values, (_UNIQUE_TEXT if field.is_text else _UNIQUE).format(values))
        if field.required:
            self._write(f"if not {values}: raise {self._constant(field)}.missing()")
        return values

    def _input(self, operand: ir.Input, node: str) -> str:
        match operand:
            case ir.Select() if operand.reserve_slot:
                values = self._assign(f"{node}[{operand.reserve_slot()}]")
                if operand.finish:
                    self._write_if(values, f"{values} = {self._constant(operand.finish)}({values})")
                return values
            case ir.Select(read_by=(readers, place)):
                return self._assign(f"{self._constant(readers)}[{place}]({node})")
            case ir.Select():
                return self._assign(f"{self._constant(operand.read)}({node})")
            case ir.RecordSelect():
                return self._assign(f"{self._constant(operand.read)}(record, header)")
            case ir.Constant():
                return self._assign(f"[*{self._constant(operand.values)}]")
            case ir.FieldValues():
                return self._assign(self._variables[operand.field])
            case ir.Template():
                return self._template(operand, node)
            case ir.Either():
                return self._either(operand.alternatives, node)
            case ir.Each():
                return self._each(operand, node)
            case ir.Chain():
                return self._chain(operand, node)

    def _all(self, operands: Sequence[ir.Input], node: str) -> str:
        if len(operands) > _MOST_ADDED_IN_PAIRS:
            values = self._assign("[]")
            for operand in operands:
                more = self._input(operand, node)
                self._write(f"if {more}: {values} += {more}")
            return values
        values = self._input(operands[0], node)
        for operand in operands[1:]:
            more = self._input(operand, node)
            self._write(f"if {more}: {values} = {values} + {more} if {values} else {more}")
        return values

    def _either(self, operands: Sequence[ir.Input], node: str) -> str:
        values = self._input(operands[0], node)
        for operand in operands[1:]:
            with self._block(f"if not {values}"):
                self._write(f"{values} = {self._input(operand, node)}")
        return values

    def _template(self, template: ir.Template, node: str) -> str:
        parts = [self._input(part, node) for part in template.parts]
        text = " + ".join(
            f"{values}[0]" if part.is_text else f"as_text({values}[0])"
            for part, values in zip(template.parts, parts, strict=True)
        )
        return self._assign(f"flatten({text}) if {' and '.join(parts)} else None")

    def _each(self, each: ir.Each, node: str) -> str:
        alternatives = [ir.Either(matches, False) for matches in each.matches]
        nodes = self._all(alternatives, node) if alternatives else f"[{node}]"
        objects, inner = self._assign("[]"), f"node{next(self._numbers)}"
        with self._block(f"for {inner} in {nodes} or ()"):
            made = self._object(each.fields, inner)
            self._write(f"if {made}: {objects}.append({made})")
        return objects

    def _chain(self, chain: ir.Chain, node: str) -> str:
        chain = chain.with_first_step_selected()
        if not (chain.when or chain.unless):
            return self._steps(chain, self._all(chain.inputs, node))
        values = self._assign("None")
        with self._conditions(chain.when, chain.unless, node):
            self._write(f"{values} = {self._steps(chain, self._all(chain.inputs, node))}")
        return values

    @contextmanager
    def _conditions(
        self, when: Sequence[ir.Chain], unless: Sequence[ir.Chain], node: str
    ) -> Iterator[None]:
        with ExitStack() as blocks:
            for negation, conditions in (("", when), ("not ", unless)):
                for condition in conditions:
                    if self._depth > _DEEPEST_CONDITION:
                        raise condition.origin.error("these are too many conditions for one rule.")
                    values = self._chain(condition, node)
                    test = values if condition.is_text else f"({values} and is_met({values}))"
                    blocks.enter_context(self._block(f"if {negation}{test}"))
            yield

    def _steps(self, chain: ir.Chain, values: str) -> str:
        is_text = all(operand.is_text for operand in chain.inputs)
        for group in _group_steps(chain.steps):
            step = group[0]
            if step.wants_text and not is_text:
                self._write_if(values, f"{values} = [*map(as_text, {values})]")
            if step.traits.on_empty:
                self._call(f"{values} = {{}}", step, f"({values} or [])", chain)
            elif step.traits.whole:
                with self._if_any(values):
                    self._call(f"{values} = {{}}", step, values, chain)
            else:
                self._each_value(values, group, chain)
            is_text = group[-1].gives_text(is_text)
        return values

    def _each_value(self, values: str, group: Sequence[ir.Step], chain: ir.Chain) -> None:
        *earlier, last = group
        with self._if_any(values):
            self._write("results = []")
            with self._block(f"for value in {values}"):
                for step in earlier:
                    self._call("value = {}", step, "value", chain)
                    self._write(f"if not ({_IS_FILLED}): continue")
                self._keep_results(last, chain)
            self._write(f"{values} = results")

    def _keep_results(self, step: ir.Step, chain: ir.Chain) -> None:
        if step.gives == "any":
            self._call("results += flatten({})", step, "value", chain)
            return
        self._call("value = {}", step, "value", chain)
        if step.gives == "texts":
            self._write("if type(value) is list: results += filter(None, map(str.strip, value))")
        keyword = "elif" if step.gives == "texts" else "if"
        self._write(f"{keyword} {_IS_FILLED}: results.append(value)")

    def _call(self, line: str, step: ir.Step, subject: str, chain: ir.Chain) -> None:
        """Write a line in which {} stands for the step's result."""
        arguments = [subject, *map(self._constant, step.arguments)]
        if step.traits.inline:
            call = step.traits.inline.format(*arguments)
        else:
            call = f"{self._constant(step.function)}({', '.join(arguments)})"
        self._write(line.format(call))
        self.step_on_line[len(self.lines)] = step, chain.origin

    def _constant(self, value: Any) -> str:
        name = f"constant{next(self._numbers)}"
        self.globals[name] = value
        return name

    def _assign(self, expression: str) -> str:
        name = f"values{next(self._numbers)}"
        self._write(f"{name} = {expression}")
        return name

    def _write(self, line: str) -> None:
        self.lines.append("    " * self._depth + line)

    def _write_if(self, values: str, line: str) -> None:
        with self._if_any(values):
            self._write(line)

    @contextmanager
    def _if_any(self, values: str) -> Iterator[None]:
        """Write `if values:`. Such tests in a row are nested, so that an empty field costs one."""
        depth = self._depth
        self._depth += self._last_test == (values, depth, len(self.lines))
        with self._block(f"if {values}"):
            yield
        self._depth = depth
        self._last_test = values, depth, len(self.lines)

    @contextmanager
    def _block(self, head: str) -> Iterator[None]:
        self._write(f"{head}:")
        self._depth += 1
        yield
        self._depth -= 1


def _group_steps(steps: Iterable[ir.Step]) -> list[list[ir.Step]]:
    """Group the steps that can share a loop: each takes the single text that the last one gave."""
    groups: list[list[ir.Step]] = []
    for step in steps:
        before = groups[-1][-1] if groups else None
        if before and before.gives == "text" and _takes_each(before) and _takes_each(step):
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _takes_each(step: ir.Step) -> bool:
    return not (step.traits.whole or step.traits.on_empty)
