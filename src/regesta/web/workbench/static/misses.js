// The form that adds a lookup miss to its table.

import { form, h } from "./dom.js";
import { edit } from "./draft.js";
import { number } from "./format.js";

export function missForm(table, key, count) {
  const element = form(({ value }) => edit("AddEntry", { table, key, value }),
    h("span", key, count && h("small", ` × ${number(count)}`)),
    h("input", {
      name: "value", value: key, "aria-label": `What ${key} becomes`, "data-key": `miss ${table} ${key}`,
      onfocus: ({ target }) => target.select(),
    }),
    h("button", { "aria-label": `Add ${key} to ${table}` }, "Add"));
  element.className = "miss";
  return element;
}
