// Suggestions while typing, and other additions to pages that also work without JavaScript.

const PAUSE = 150; // milliseconds of no typing before we ask for suggestions

function offerSuggestions(input) {
  const list = Object.assign(document.createElement("ul"), { id: "suggestions", hidden: true });
  list.setAttribute("role", "listbox");
  list.setAttribute("aria-label", input.dataset.suggestions);
  input.form.append(list);
  input.type = "text";
  input.enterKeyHint = "search";
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  let active = -1, timer, asking;

  function activate(index) {
    active = index;
    [...list.children].forEach((it, n) => it.setAttribute("aria-selected", n === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function show(titles) {
    clearTimeout(timer);
    asking?.abort();
    list.replaceChildren(...titles.map(option));
    list.hidden = !titles.length;
    input.setAttribute("aria-expanded", !list.hidden);
    activate(-1);
  }

  function option(title, index) {
    const item = Object.assign(document.createElement("li"), { id: `suggestion-${index}` });
    item.setAttribute("role", "option");
    item.textContent = title;
    item.addEventListener("click", () => {
      take(item);
      input.form.requestSubmit();
    });
    return item;
  }

  function take(item) {
    input.value = item.textContent.split(/\s+/).slice(0, 30).join(" "); // a search has a limit
  }

  async function ask() {
    asking = new AbortController();
    const address = `/portal/suggestions?${new URLSearchParams({ q: input.value })}`;
    const titles = await fetch(address, { signal: asking.signal })
      .then((reply) => (reply.ok ? reply.json() : []))
      .catch(() => null); // overtaken by the next key, or offline
    if (titles) show(titles);
  }

  input.addEventListener("input", () => {
    if (input.value.trim().length < 2) return show([]);
    clearTimeout(timer);
    asking?.abort();
    activate(-1);
    timer = setTimeout(ask, PAUSE);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const places = list.children.length + 1; // the field itself is one
    if (step && !list.hidden) {
      event.preventDefault();
      activate(((active + 1 + step + places) % places) - 1);
    } else if (event.key === "Enter" && active >= 0) take(list.children[active]);
    else if (event.key === "Escape") show([]);
  });
  input.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  show([]);
}

function foldOnPhones(filters) {
  const wide = matchMedia("(min-width: 56rem)");
  filters.open = wide.matches || "inUse" in filters.dataset;
  filters.classList.add("ready");
  wide.addEventListener("change", () => (filters.open = wide.matches));
}

function closeWhenLeft(menu) {
  document.addEventListener("click", ({ target }) => (menu.open &&= menu.contains(target)));
  menu.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    menu.open = false;
    menu.firstElementChild.focus();
  });
}

// An object's address is the same for everyone, so the way back to the search is kept here.
function linkBackToSearch(link) {
  const from = document.referrer && new URL(document.referrer);
  if (from?.origin === location.origin && from.pathname === "/") link.href = from;
}

// The card is further down the page. A copy of it opens beside the name.
function showCardInPlace(link) {
  link.addEventListener("click", (event) => {
    const card = document.querySelector(link.hash).cloneNode(true);
    if (!card.showPopover) return;
    event.preventDefault();
    card.removeAttribute("id");
    card.popover = "auto";
    card.setAttribute("role", "dialog");
    const heading = card.querySelector("h3");
    heading.setAttribute("aria-level", 2);
    card.setAttribute("aria-label", heading.textContent);
    card.addEventListener("toggle", ({ newState }) => newState === "closed" && card.remove());
    link.closest("h1, p").after(card);
    card.showPopover();
    const { left, bottom } = link.getBoundingClientRect();
    const furthest = document.documentElement.clientWidth - card.offsetWidth - 16;
    card.style.left = `${scrollX + Math.min(left, furthest)}px`;
    card.style.top = `${scrollY + bottom + 8}px`;
    card.focus();
  });
}

function dropEmptyFields(form) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

document.querySelectorAll("[data-suggestions]").forEach(offerSuggestions);
document.querySelectorAll(".filters").forEach(foldOnPhones);
document.querySelectorAll(".menu").forEach(closeWhenLeft);
document.querySelectorAll(".back").forEach(linkBackToSearch);
document.querySelectorAll(".named").forEach(showCardInPlace);
document.querySelectorAll("form").forEach(dropEmptyFields);
