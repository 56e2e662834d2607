// A short message at the foot of the page.

import { byId, fill, h } from "./dom.js";

let timer;

export function showToast(text, { bad = false, action = null } = {}) {
  clearTimeout(timer);
  fill(byId("toast"), text && h("div", { is: { bad } }, h("p", text), action));
  if (!action) timer = setTimeout(() => showToast(""), bad ? 10_000 : 5_000);
}

export const showError = (error) => showToast(error.message, { bad: true });
