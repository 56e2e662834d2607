// Helpers that make elements. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("button.link", {onclick}, "Text"). Children that are false or empty are left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  const { is = {}, style = {}, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes, ...Object.keys(is).filter((each) => is[each]));
  for (const [key, value] of Object.entries(style)) element.style.setProperty(key, value);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("aria-") || (value !== false && value != null)) element.setAttribute(key, value);
  }
  element.append(...present(rest));
  return element;
}

/** Replaces the content. The focus stays on whatever has the same data-key. */
export function fill(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  const { scrollTop } = container;
  container.replaceChildren(...present(children));
  container.scrollTop = scrollTop;
  const again = key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const rows = [...container.querySelectorAll("[data-row]")];
  rows.forEach((row) => (row.tabIndex = row === (rows.includes(again) ? again : rows[0]) ? 0 : -1));
  if (again) again.focus({ preventScroll: true });
}

export const link = (text, onclick, attributes = {}) =>
  h("button.link", { type: "button", onclick, ...attributes }, text);

export const form = (onSubmit, ...children) =>
  h("form", { onsubmit: (event) => (event.preventDefault(), onSubmit(Object.fromEntries(new FormData(event.target)))) }, children);

export const table = (headings, rows) =>
  h("table", h("thead", h("tr", headings.map((text) => h("th", text)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))));

export const card = (title, ...children) => h("section.card", h("h2", title), children);

export function dialog(title, content, { wide = false } = {}) {
  const element = h("dialog", { is: { wide }, "aria-label": title, onclose: () => element.remove() },
    h("header", h("h2", title), link("Close", () => element.close())), h("div.content", content));
  document.body.append(element);
  element.showModal();
  return element;
}

export function reveal(container, selector) {
  container.querySelector(selector)?.scrollIntoView({ block: "nearest" });
}
