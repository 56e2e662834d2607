// The palette: the dialog that offers the steps, with their help and a form for their arguments.

import { dialog, fill, form, h } from "./dom.js";
import { edit } from "./draft.js";
import { state } from "./state.js";

/** Renders help text, which has `code` in backticks. */
const prose = (text) => text.split("\n\n").map((paragraph) => h("p",
  paragraph.replace(/\[([^\]]+)\]\([\w.#-]+\)/g, "$1").split("`").map((part, at) => (at % 2 ? h("code", part) : part))));

function control({ name, is_needed: required, default: fallback, choices, is_table: isTable, takes_several: several }, field, parts) {
  if (several) return h("textarea.code", { name, rows: 3, placeholder: "one on each line" });
  if (choices.length) return h("select", { name }, !required && h("option", { value: "" }, "as usual"), choices.map((it) => h("option", it)));
  if (name === "name" && parts.length) {
    return [h("input.code", { name, list: "parts", placeholder: parts.join(", ") }), h("datalist", { id: "parts" }, parts.map((it) => h("option", it)))];
  }
  if (!isTable) return h("input.code", { name, placeholder: fallback });
  return [h("input.code", { name, required, list: "tables", value: field.replace(/\W/g, "_") }),
    h("datalist", { id: "tables" }, state.preview.tables.map((table) => h("option", table))),
    h("small", "A new name makes a new table, which you then fill from its misses. For a file of its own, write tables/NAME.csv.")];
}

function ranked(words) {
  const rank = ({ name, help }) => [name === words, name.startsWith(words), name.includes(words), help.toLowerCase().includes(words)].indexOf(true);
  return state.steps.filter((step) => rank(step) >= 0).sort((a, b) => rank(a) - rank(b));
}

/** Opens the palette. `last` is the segment that the chain ends with so far. */
export function askForStep(at, last) {
  const [list, about] = [h("div"), h("div")];
  let found = state.steps;
  let chosen;

  function choose(step) {
    chosen = step;
    fill(list, found.map((each, index) => [
      !search.value && each.group !== found[index - 1]?.group && h("h3", each.group),
      h("button.row", {
        "data-row": "", "data-key": each.name, "aria-current": each === step, title: each.help.split("\n")[0],
        onclick: () => choose(each),
      }, h("code", each.name))]));
    list.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
    fill(about, !step ? h("p.empty", "No step has these words in its name or its help.") : form(add,
      h("strong", h("code", step.usage)), prose(step.help), h("pre", step.examples.join("\n")),
      step.arguments.map((each) => h("label", h("span", each.name, !each.is_needed && h("small", " optional")), control(each, at.field, last?.parts ?? []))),
      h("button.primary", "Add the step")));
  }

  function add(given) {
    box.close();
    edit("AddStep", { ...at, name: chosen.name, arguments: given });
  }

  function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) choose(found[found.indexOf(chosen) + by] ?? chosen);
    else if (event.key !== "Enter" || !chosen) return;
    else if (chosen.arguments.some((each) => each.is_needed || each.takes_several)) about.querySelector("[name]").focus();
    else about.querySelector("form").requestSubmit();
    event.preventDefault();
  }

  const search = h("input", {
    type: "search", autofocus: "", "aria-label": "Find a step", placeholder: "What should it do? Try “year”, “split” or “table”", onkeydown,
    oninput: () => choose((found = ranked(search.value.trim().toLowerCase()))[0]),
  });
  const valuesSoFar = last?.count > 0 && h("div.chips", h("small", "Values so far"), last.values.slice(0, 4).map((it) => h("span.value", it)));
  const box = dialog(`Add a step to ${at.field}`, [valuesSoFar, search, h("div.palette", list, about)], { wide: true });
  choose(found[0]);
}
