// A rule's chains: the selectors and each step, with the values after each.

import { askForCondition } from "./condition.js";
import { h, link } from "./dom.js";
import { edit } from "./draft.js";
import { askForStep } from "./palette.js";
import { state } from "./state.js";

export function summary(source) {
  if (source.type === "chain") return source.segments.map((segment) => segment.text).join(" | ");
  const { sources, each, fields, then, when, unless } = source;
  return [
    sources.map(summary).join(", "),
    each && `each ${summary(each)}:`,
    Object.keys(fields).join(", "),
    then && `| ${summary(then)}`,
    ...when.map((chain) => `when ${summary(chain)}`),
    ...unless.map((chain) => `unless ${summary(chain)}`),
  ].filter(Boolean).join(" ");
}

function values({ values: shown, count }) {
  if (!shown) return h("span");
  return h("div.chips", shown.map((value) => h("span.value", value)),
    !count && h("small", "nothing"), count > shown.length && h("small", `and ${count - shown.length} more`));
}

function segment(each, index, at, firstStep) {
  const key = `${at.path.join(" ")} ${index}`;
  const isStep = index >= firstStep;
  const tool = (sign, label, onclick) => link(sign, onclick, { "aria-label": label, title: label, "data-key": `${key} ${sign}` });
  return h("div.segment",
    h("textarea.code", {
      rows: 1, spellcheck: "false", "aria-label": isStep ? "Step" : "Selector", "data-key": key,
      onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), event.target.blur(), event.target.focus()),
      onchange: ({ target }) => edit("SetSegment", { ...at, index, text: target.value }),
    }, each.text),
    values(each),
    h("div.tools",
      index > firstStep && tool("↑", `Move ${each.text} up`, () => edit("MoveStep", { ...at, index })),
      tool("×", `Remove ${each.text}`, () => edit("SetSegment", { ...at, index, text: "" }))));
}

const addStep = (at, words, last) => link(words, () => askForStep(at, last), { "data-key": `${at.path.join(" ")} step` });
const addCondition = (at) => link("+ Condition", () => askForCondition(at), { "data-key": `${at.path.join(" ")} condition` });

function chain({ path, segments, line }, { field, isOwn }, caption) {
  const at = { field, path };
  const faulty = isOwn && state.preview.problems.some((problem) => problem.line === line);
  return [caption && h("p.caption", caption),
    h("div.chain", { is: { faulty } },
      segments.map((each, index) => segment(each, index, at, path.at(-1) === "then" ? 0 : 1)),
      path.at(-1) !== "each" && h("div.actions", addStep(at, "+ Step", segments.at(-1)), path.at(-2) === "from" && addCondition(at)))];
}

export function block({ path, sources, each, fields, then, when, unless }, rule) {
  const { field } = rule;
  const isObjects = Object.keys(fields).length > 0;
  return h("div.block",
    sources.map((source) => (source.type === "chain" ? chain(source, rule) : block(source, rule))),
    each && chain(each, rule, "One object for each"),
    Object.entries(fields).map(([name, inner]) => [h("p.caption", `Its ${name}`), block(inner, rule)]),
    then && chain(then, rule, "Then, for all these values"),
    when.map((condition) => chain(condition, rule, "Only when this gives a value")),
    unless.map((condition) => chain(condition, rule, "Not when this gives a value")),
    sources.length !== 1 && h("div.actions",
      !then && (isObjects || sources.length > 1) && addStep({ field, path: [...path, "then"] }, "+ Step for all"),
      link(sources.length || isObjects ? "+ Condition for all" : "+ Condition", () => askForCondition({ field, path: [...path, "when"] }))));
}
