// The dialog for a condition: a source field, a test, and a value that the collection has.

import { dialog, fill, form, h } from "./dom.js";
import { edit } from "./draft.js";
import { clearPicks, select } from "./selection.js";
import { state } from "./state.js";

const TESTS = { is: "is", is_not: "is not", exists: "has a value", none: "has no value" };

function valuesOf(selector) {
  const here = state.preview.nodes.filter((node) => node.selector === selector && node.value);
  return [...new Set([...here, ...(state.fields.get(selector)?.commonest ?? [])].map(({ value }) => value))];
}

function askFor(title, first, onGiven) {
  const selectors = new Set([state.picked?.selector, ...state.preview.nodes.map((node) => node.selector), ...state.fields.keys()]);
  const field = h("select", { name: "selector", autofocus: !first, onchange: offer }, [...selectors].filter(Boolean).map((it) => h("option", { value: it }, it)));
  const test = h("select", { name: "test", onchange: offer }, Object.entries(TESTS).map(([value, words]) => h("option", { value }, words)));
  const value = h("input", { name: "value" });
  const offers = h("div.chips");
  const label = h("label", "Value", value);

  function offer() {
    const values = valuesOf(field.value).slice(0, 10);
    label.hidden = offers.hidden = !test.value.startsWith("is");
    value.value = values[0] ?? "";
    fill(offers, values.map((it) => h("button.target", { type: "button", onclick: () => (value.value = it) }, it.slice(0, 60))));
  }

  offer();
  const box = dialog(title, form((given) => (box.close(), clearPicks(), onGiven(given)),
    first, h("label", "Source field", field), h("label", "Test", test), label, offers, h("button.primary", "Add the condition")));
}

export function askForCondition(at) {
  askFor(`${at.field}: only when…`, null, (given) => edit("AddCondition", { ...at, ...given }));
}

export function askForSkip() {
  const name = h("label", "Reason, as the summary will count it", h("input", { name: "name", required: "", autofocus: "", placeholder: "suppressed" }));
  askFor("Leave a record out when…", name, async (given) => {
    if (await edit("AddSkip", given)) select(`skip.${given.name}`);
  });
}
