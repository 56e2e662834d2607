// The middle pane as a list: each rule with its layer, and the selected one in full.

import { block, summary } from "./chain.js";
import { askForSkip } from "./condition.js";
import { byId, fill, h, link, reveal } from "./dom.js";
import { edit } from "./draft.js";
import { asText, fileName } from "./format.js";
import { missForm } from "./misses.js";
import { findRecord } from "./records.js";
import { select } from "./selection.js";
import { on, set, state } from "./state.js";

const pane = byId("rules");
const filter = byId("rules-filter");
const FLAGS = {
  required: "Reject a record that gives no value",
  hidden: "Only for other rules to use",
  repeats: "Keep repeated values",
};

function badge({ section, layers, is_override: isOverride }) {
  if (section === "inherited") return h("span.badge", layers.map(fileName).join(" + "));
  return h("span.badge.own", isOverride ? "override" : section === "append" ? "addition" : fileName(state.opened.file));
}

function provenance({ section, origin, is_override: isOverride }) {
  if (section === "inherited") return `From ${origin}. A change writes an override into ${state.opened.file}.`;
  if (section === "append") return `Added in ${origin}: after those values or, for a single value, in its absence.`;
  return `${isOverride ? "Overridden in" : "In"} ${origin}`;
}

/** What the rules in another dialect did, which can be read but not edited. */
function inherited(name) {
  const inputs = Object.hasOwn(state.preview.inherited, name) ? state.preview.inherited[name] : [];
  return inputs.map(({ selector, values, origin, steps = [] }) =>
    h("p", h("small", `${origin}: `), h("code", [selector, ...steps].join(" | ")), h("small", ` read ${asText(values, 120)}`)));
}

function flags({ name, parts }) {
  return Object.entries(FLAGS).map(([flag, title]) => h("label", { title },
    h("input", {
      type: "checkbox", checked: parts[0].flags.includes(flag), "data-key": flag,
      onchange: ({ target }) => edit("SetFlag", { field: name, flag, is_set: target.checked }),
    }), ` ${flag}`));
}

function jumps(name) {
  const kinds = name.startsWith("skip.")
    ? { filled: "skips" }
    : { changed: "changes", filled: "fills", empty: "leaves empty", rejected: "rejects" };
  return h("div.actions", h("small", "Next record that it"),
    Object.entries(kinds).map(([kind, words]) => link(words, () => findRecord(kind, name), { "data-key": kind })));
}

function details(rule) {
  const { name, parts } = rule;
  const revert = (words) => link(words, () => edit("RevertRule", { field: name }));
  if (!parts.length) return h("div.details", h("div.actions", h("small", "This file drops the rule."), revert("Bring it back")));
  const text = JSON.stringify(parts);
  const misses = state.preview.misses.filter(([table]) => text.includes(JSON.stringify(`"${table}"`).slice(1, -1)));
  const isLayered = parts.some((part) => part.is_override || part.section === "append");
  return h("div.details",
    parts.map((part) => [h("small", provenance(part)), block(part.block, { field: name, isOwn: part.section !== "inherited" })]),
    inherited(name),
    misses.length > 0 && [h("p.caption", "Not in the table"), misses.map(([table, key]) => missForm(table, key))],
    h("div.actions", !name.startsWith("skip.") && flags(rule), isLayered && revert("Take back my changes"),
      !isLayered && link(parts[0].section === "inherited" ? "Drop the rule" : "Remove the rule", () => edit("RemoveRule", { field: name }))),
    jumps(name));
}

function item(rule) {
  const { name, parts } = rule;
  const { document: made, problems } = state.preview;
  const isOpen = state.selected?.name === name;
  const faulty = parts.some((part) => part.section !== "inherited" && problems.some(({ line }) => line === part.line));
  return h("div.rule", { is: { faulty, "no-value": !Object.hasOwn(made, name) }, "data-rule": name },
    h("button.row", {
      is: { highlighted: isOpen }, "aria-expanded": isOpen, "data-row": "", "data-key": `rule ${name}`,
      onclick: () => (isOpen ? set({ selected: null }) : select(name)),
    }, h("strong", name), h("code", parts.map((part) => summary(part.block)).join(", ")),
    parts.length ? parts.map(badge) : h("span.badge.own", "dropped")),
    isOpen && details(rule));
}

const gettingStarted = () => h("div.empty", h("strong", "No rules yet"), h("ol",
  h("li", "Choose a field of the source record, on the left."),
  h("li", "Choose the field that it goes to, on the right. Begin with ", h("code", "id"), "."),
  h("li", "Add steps and conditions here, and watch the values change.")));

function draw() {
  const words = filter.value.toLowerCase();
  const matches = ({ name, parts }) => name === state.selected?.name
    || [name, ...parts.map((part) => summary(part.block))].join(" ").toLowerCase().includes(words);
  if (!state.preview.rules) {
    return fill(pane, h("div.empty", "The file cannot be read as rules just now.", link("Mend it in the text", () => set({ mode: "text" }))));
  }
  fill(pane, state.rules.length ? state.rules.filter(matches).map(item) : gettingStarted(),
    state.rules.length > 0 && h("p.after", link("+ Leave some records out", askForSkip)));
}

function drawMode() {
  pane.hidden = filter.hidden = state.mode !== "list";
  byId("editor").hidden = state.mode !== "text";
  for (const button of document.querySelectorAll("[data-mode]")) {
    button.setAttribute("aria-pressed", button.dataset.mode === state.mode);
    button.onclick = () => set({ mode: button.dataset.mode });
  }
}

filter.oninput = draw;
on("opened mode", drawMode);
on("preview selected", draw);
on("selected mode", () => reveal(pane, ".rule:has(.details)"));
