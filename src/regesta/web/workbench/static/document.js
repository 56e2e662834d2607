// The right pane: the resulting document, and the schema's fields that are still empty.

import { byId, fill, form, h, reveal } from "./dom.js";
import { edit } from "./draft.js";
import { asText } from "./format.js";
import { pickTarget, select } from "./selection.js";
import { on, state } from "./state.js";
import { showToast } from "./toast.js";

const MOST_VALUES = 100;
const pane = byId("document");
const filter = byId("document-filter");
const STATUS_NOTICES = {
  rejected: (cause) => h("div.notice.bad", h("strong", "Rejected: "), cause),
  skipped: (cause) => h("div.notice", h("strong", "Skipped: "), cause),
  deleted: () => h("div.notice", "The source marks this record as deleted."),
};

let lastGood = {}; // it stays while a rule is half typed

const isObject = (value) => value?.constructor === Object;

function values(value, path, key, label = "") {
  if (Array.isArray(value)) {
    return [value.slice(0, MOST_VALUES).map((each, at) => values(each, path, `${key} ${at}`, label)),
      value.length > MOST_VALUES && h("small", `and ${value.length - MOST_VALUES} more`)];
  }
  if (isObject(value)) {
    return h("div.object", label && h("small.row", label),
      Object.entries(value).map(([name, each]) => values(each, `${path}.${name}`, `${key} ${name}`, name)));
  }
  return h("button.row", { "data-row": "", "data-key": key, onclick: () => select(path, value) },
    label && h("small", label), h("span.clamp", asText(value)));
}

function field([name, value]) {
  const { picked, selected, preview: { violations } } = state;
  return h("div.field", { is: { highlighted: selected?.name === name }, "data-field": name },
    h("button.row.name", { "data-row": "", "data-key": name, onclick: () => (picked ? pickTarget(name) : select(name)) }, name),
    h("div", values(value, name, `${name} value`)),
    Object.hasOwn(violations, name) && h("small.bad", violations[name]));
}

function has(value, [name, ...rest]) {
  if (Array.isArray(value)) return value.some((each) => has(each, [name, ...rest]));
  return name === undefined || (isObject(value) && Object.hasOwn(value, name) && has(value[name], rest));
}

function target({ name, type = "text", multiple, required }) {
  const hasRule = state.rules.some((rule) => rule.name === name && rule.parts.length);
  return h("button.target", {
    is: { "has-rule": hasRule }, "data-row": "", "data-key": name, "aria-pressed": state.target === name,
    title: hasRule ? "Its rule gives nothing for this record" : `${type}, ${multiple ? "any number of values" : "one value"}`,
    onclick: () => (hasRule && !state.picked ? select(name) : pickTarget(name)),
  }, name, (required || name === "id") && h("span.bad", { title: "required", "aria-hidden": true }, " *"));
}

function guide(isBroken) {
  const { picked, target: pickedTarget } = state;
  if (picked) return h("p", "Choose the field that ", h("code", picked.selector), " goes to. Esc lets go.");
  if (pickedTarget) return h("p", "Choose the source field for ", h("code", pickedTarget), ". Esc lets go.");
  if (isBroken) return h("small.bad", "The rules have an error. What is shown is from before it.");
  return h("small", "Choose a value to see its rule and its source.");
}

/** Groups the targets: plain fields first, and then the parts of each kind of object. */
function grouped(targets) {
  const objectOf = ({ name }) => (name.includes(".") ? name.split(".")[0] : "");
  return [...new Set(targets.map(objectOf))].sort().map((group) => targets.filter((each) => objectOf(each) === group));
}

function draw() {
  const { preview, opened: { targets }, picked } = state;
  const { status, cause } = preview;
  const isBroken = preview.problems.some((problem) => problem.kind === "error");
  if (!isBroken || lastGood.place !== preview.place) lastGood = preview;
  const made = lastGood.document;
  const id = targets.find((each) => each.name === "id") ?? { name: "id" };
  const others = targets.filter((each) => each !== id).sort((a, b) => a.name.localeCompare(b.name));
  const matches = (name) => name === state.selected?.name || name.toLowerCase().includes(filter.value.trim().toLowerCase());
  const empty = [id, ...others].filter(({ name }) => matches(name) && !has(made, name.split(".")));
  const lacking = Object.entries(preview.violations).filter(([name]) => !Object.hasOwn(made, name));
  pane.classList.toggle("stale", isBroken);
  pane.classList.toggle("picking", Boolean(picked));
  byId("keep").disabled = !status;
  fill(byId("guide"), guide(isBroken));
  fill(pane, STATUS_NOTICES[status]?.(cause),
    !status && !isBroken && h("div.empty", "The result shows here as soon as there is a rule."),
    lacking.map(([, cause]) => h("div.notice", h("strong", "For the schema: "), cause)),
    Object.entries(made).filter(([name]) => matches(name)).map(field),
    empty.length > 0 && [h("h3", "Empty fields of the schema"), grouped(empty).map((group) => h("div.chips", group.map(target)))],
    form(({ name }) => pickTarget(name.trim()),
      h("input", { name: "name", required: "", pattern: ".*\\S.*", "aria-label": "A field of your own", placeholder: "A field of your own" }),
      h("button", "Map to it")));
}

byId("keep").onclick = async () => {
  if (await edit("KeepExample", { record: state.preview.number })) showToast("This record is now an example in the file.");
};
filter.oninput = draw;
on("preview picked target selected", draw);
on("selected", () => reveal(pane, ".highlighted"));
