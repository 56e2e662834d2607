// Autocompletion in the text editor.

import { byId, fill, h } from "./dom.js";
import { state } from "./state.js";

const SHOWN = 8;
const text = byId("text");
const list = byId("completions");
let offered = { word: "", found: [] };
let chosen = 0;

const GENERAL = ["value", "field", "param", "template", "meta", "pair"];
const LONG_FORM = ["from", "when", "unless", "then", "each", "fields", "required", "hidden", "repeats"];

const named = (names, hint = "", after = "") => names.map((name) => ({ name, hint, insert: name + after }));

const steps = () => state.steps.map(({ name, help, arguments: given }) =>
  ({ name, hint: help.split("\n")[0], insert: given.some((each) => each.is_needed || each.takes_several) ? `${name}(` : name }));

function selectors() {
  const samples = new Map([...state.fields.values()].map((field) => [field.selector, field.commonest[0]?.value]));
  for (const { selector, value } of state.preview.nodes.toReversed()) if (selector) samples.set(selector, value);
  return [...[...samples].map(([name, hint]) => ({ name, hint, insert: name })), ...named(GENERAL, "", "(")];
}

const fields = () => state.rules.map((rule) => rule.name).filter((name) => !name.startsWith("skip."));

function targets() {
  const names = new Set([...state.opened.targets.map(({ name }) => name.split(".")[0]), ...fields()]);
  return named([...names], "target field");
}

// The first pattern that fits gives the word being typed, and what it may become.
const CONTEXTS = [
  [/\bfield\("([^"]*)$/, () => named(fields(), "field", '")')],
  [/\blookup\("([^"]*)$/, () => named(state.preview.tables, "table", '"')],
  [/^[^"]*(?:"[^"]*"[^"]*)*"[^"]*()$/, () => []],
  [/'.*\|\s*(\w*)$/, steps],
  [/\bthen\s*=\s*'+(\w*)$/, steps],
  [/(?:[=[,]\s*'+|^\s*'+|'[^|]*(?:,|\selse)\s+)([^\s,|']*)$/, selectors],
  [/^\s*(?:fields|replace|append)\.(\w*)$/, targets],
  [/^\s*[\w.]+\.(\w*)$/, () => named(LONG_FORM)],
  [/^\s*(\w+)$/, targets],
];

/** Returns the word before the caret, and what it could be completed to. */
function suggestions(line) {
  const [pattern, candidates] = CONTEXTS.find(([each]) => each.test(line)) ?? [];
  if (!pattern) return { word: "", found: [] };
  const word = line.match(pattern)[1];
  const position = ({ name }) => name.toLowerCase().indexOf(word.toLowerCase());
  const found = candidates().filter((each) => position(each) >= 0);
  return { word, found: found.sort((a, b) => position(a) - position(b) || (word ? a.name.length - b.name.length : 0)) };
}

const linesBeforeCaret = () => text.value.slice(0, text.selectionStart).split("\n");

/** Finds the caret's position in the mirror, which has the same text in the same layout. */
function caretBox() {
  const lines = linesBeforeCaret();
  const line = byId("mirror").children[lines.length - 1];
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  let rest = lines.at(-1).length;
  while (walker.nextNode() && rest > walker.currentNode.length) rest -= walker.currentNode.length;
  if (walker.currentNode === line) return line.getBoundingClientRect();
  const range = new Range();
  range.setStart(walker.currentNode, rest);
  range.collapse(true);
  return range.getBoundingClientRect();
}

function close() {
  list.hidden = true;
  text.removeAttribute("aria-activedescendant");
}

function draw() {
  fill(list, offered.found.map(({ name, hint }, at) => h("li", {
    id: `completion-${at}`, role: "option", "aria-selected": at === chosen,
    onmousedown: (event) => (event.preventDefault(), accept(at)),
  }, h("code", name), " ", h("small", hint))));
  list.hidden = false;
  text.setAttribute("aria-activedescendant", `completion-${chosen}`);
  const [caret, editorBox] = [caretBox(), list.parentElement.getBoundingClientRect()];
  list.style.top = `${caret.bottom - editorBox.top + 4}px`;
  list.style.left = `${Math.max(0, Math.min(caret.left - editorBox.left, editorBox.width - list.offsetWidth - 6))}px`;
}

function offer() {
  const { word, found } = suggestions(linesBeforeCaret().at(-1));
  [offered, chosen] = [{ word, found: found.slice(0, SHOWN) }, 0];
  if (found.length && found[0].insert !== word) draw();
  else close();
}

function accept(at) {
  const caret = text.selectionStart;
  text.setRangeText(offered.found[at].insert, caret - offered.word.length, caret, "end");
  text.dispatchEvent(new Event("input"));
}

function onKey(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.ctrlKey && event.key === " ") offer();
  else if (list.hidden) return;
  else if (by) {
    chosen = (chosen + by + offered.found.length) % offered.found.length;
    draw();
  } else if (event.key === "Enter" || event.key === "Tab") accept(chosen);
  else if (event.key === "Escape") close();
  else return /^(Arrow|Home|End|Page)/.test(event.key) && close();
  event.preventDefault();
}

text.addEventListener("input", (event) => (event.inputType === "insertText" ? offer() : close()));
text.addEventListener("keydown", onKey);
for (const name of ["blur", "click"]) text.addEventListener(name, close);
