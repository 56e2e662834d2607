// The left pane: the record as a tree, and what the collection holds in the chosen field.

import { byId, dialog, fill, form, h, link, reveal } from "./dom.js";
import { asText, counted, number, percent, quoted } from "./format.js";
import { findRecord } from "./records.js";
import { pickSource } from "./selection.js";
import { on, state } from "./state.js";

const MOST_ABSENT = 300;
const pane = byId("source");
const filter = byId("source-filter");

const nodesOf = (reads) => new Set(reads.flatMap((read) => read.nodes));

/** Finds the nodes behind the selected value or, if steps have changed it too much, behind its rule. */
function highlightedNodes() {
  const { preview: { reads, number: record }, selected } = state;
  const ofRule = (selected && [selected.path, selected.name].map((name) => reads[name]).find(Array.isArray)) || [];
  if (selected?.value === undefined || selected.record !== record) return nodesOf(ofRule);
  const bare = (text) => String(text).toLowerCase().replace(/[\p{P}\s]+$/u, "");
  const result = bare(selected.value);
  const tests = [(read) => read === result, (read) => read.includes(result), (read) => result.includes(read)];
  return nodesOf(tests.map((test) => ofRule.filter(({ value }) => test(bare(value)))).find((found) => found.length) ?? ofRule);
}

function row({ depth = 0, label, selector, value = "", note }, at, is = {}) {
  const content = [h("code", label), note && h("code.soft", note), h("span.clamp", { is: { positional: /^(LDR|00\d)$/.test(selector) } }, asText(value))];
  if (!selector) return h("div.row.node", { style: { "--depth": depth } }, content);
  const share = state.fields.get(selector)?.fill_rate;
  return h("button.row.node", {
    is, style: { "--depth": depth }, title: selector, "data-row": "", "data-key": `${at} ${selector}`,
    "aria-pressed": state.picked?.selector === selector && state.picked.at === at,
    onclick: () => pickSource({ selector, value, at }),
  }, content, share > 0 && share < 1 && h("small", percent(share)));
}

function draw() {
  const { nodes, reads, number: record, is_cut: isCut } = state.preview;
  if (record === null) {
    return fill(pane, h("div.empty", h("strong", "No records yet"),
      h("p", "This source has brought none. Run the project once, under Runs, and they show here.")));
  }
  const words = filter.value.toLowerCase();
  const matches = ({ selector, value = "" }) => `${selector} ${value}`.toLowerCase().includes(words);
  const [highlighted, used] = [highlightedNodes(), nodesOf(Object.values(reads).flat())];
  const here = new Set(nodes.map((node) => node.selector));
  const absent = [...state.fields.values()].filter((field) => field.records && !here.has(field.selector) && matches(field));
  fill(pane,
    nodes.map((node, at) => matches(node)
      && row(words ? { ...node, depth: 0, label: node.selector } : node, at, { highlighted: highlighted.has(at), used: used.has(at) })),
    isCut && h("p.notice", `Only the first ${number(nodes.length)} parts of this record are shown.`),
    absent.length > 0 && h("h3", "In other records"),
    absent.slice(0, MOST_ABSENT).map(({ selector, commonest }) =>
      row({ label: selector, selector, value: commonest[0]?.value }, -1, { soft: true })));
}

function drawPicked() {
  const { picked, fields, recordsCounted, opened } = state;
  const field = picked && fields.get(picked.selector);
  if (!picked) {
    return fill(byId("picked"), h("div.actions", h("small", "Choose a field to map it, or use"),
      link("a fixed text", askForText), link("another rule’s result", askForField)));
  }
  const among = recordsCounted < opened.records ? `the first ${number(recordsCounted)} records` : counted(recordsCounted, "record");
  fill(byId("picked"), h("code", picked.selector), field && [
    h("div.actions", h("small", `In ${percent(field.fill_rate)} of ${among}`, field.most > 1 && `, up to ${field.most} times`),
      link("Next with it", () => findRecord("source", picked.selector), { "data-key": "next" })),
    h("ul.commonest", field.commonest.slice(0, 4).map(({ value, count }) => h("li", h("span", value), h("small", number(count))))),
  ]);
}

function askFor(title, label, control, asSelector) {
  const box = dialog(title, form(({ given }) => (box.close(), pickSource({ selector: asSelector(given) })),
    h("label", label, control), h("button.primary", "Choose its target")));
}

function askForText() {
  const input = h("input", { name: "given", required: "", autofocus: "" });
  askFor("A fixed text", "The text for every record", input, (text) => `value(${quoted(text)})`);
}

function askForField() {
  const names = state.rules.filter((rule) => rule.parts.length && !rule.name.startsWith("skip.")).map((rule) => rule.name);
  const options = names.flatMap((name) => {
    const whole = `field(${quoted(name)})`;
    const objects = [state.preview.document[name]].flat().filter((each) => each?.constructor === Object);
    const parts = [...new Set(objects.flatMap(Object.keys))];
    return [h("option", { value: whole }, name), parts.map((part) => h("option", { value: `${whole} | pluck(${quoted(part)})` }, `${name}.${part}`))];
  });
  askFor("Another rule’s result", "The values of", h("select", { name: "given", required: "", autofocus: "" }, options), String);
}

filter.oninput = draw;
on("preview picked selected fields", draw);
on("preview picked fields", drawPicked);
on("picked", () => reveal(pane, '[aria-pressed="true"]'));
on("selected", () => reveal(pane, ".highlighted"));
