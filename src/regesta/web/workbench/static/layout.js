// The page around the views: the choice of source, the file's state, and notices.

import { byId, fill, h, link } from "./dom.js";
import { open, redo, refresh, reload, undo } from "./draft.js";
import { review } from "./review.js";
import { isChanged, on, set, state } from "./state.js";
import { showError, showToast } from "./toast.js";

let isReloading = false;

function drawViews() {
  for (const button of document.querySelectorAll("[data-view]")) {
    const { view } = button.dataset;
    button.hidden = view === "runs" && !state.opened.is_project;
    button.setAttribute("aria-current", view === state.view);
    button.onclick = () => set({ view });
    byId(view).hidden = view !== state.view;
  }
}

function drawFile() {
  const { opened, saved, past, future } = state;
  fill(byId("file"), `${opened.file} · ${isChanged() ? "unsaved changes" : saved.version ? "saved" : "new"}`);
  document.title = `${isChanged() ? "• " : ""}${opened.file} · Workbench`;
  byId("undo").disabled = !past.length;
  byId("redo").disabled = !future.length;
}

function reloadFile() {
  isReloading = true;
  reload().then(() => showToast(`${state.opened.file} was read again. Undo brings back what you had.`), showError).finally(() => (isReloading = false));
}

function drawNotices() {
  const isStale = state.preview.version !== state.saved.version;
  if (isStale && !isChanged() && !isReloading) reloadFile();
  fill(byId("notices"), state.opened.notes.map((note) => h("p.notice", note)),
    isStale && isChanged() && h("div.notice.bad.actions", { role: "alert" },
      `${state.opened.file} has changed on disk, so your edits cannot be saved over it.`, link("Read it again", reloadFile)));
}

byId("sources").onchange = ({ target }) => {
  if (!isChanged()) return open(target.value).catch(showError);
  target.value = state.opened.source;
  showToast("Save or undo your edits before you open another source.", { bad: true });
};
byId("undo").onclick = undo;
byId("redo").onclick = redo;
byId("review").onclick = review;
addEventListener("focus", () => state.preview && !document.activeElement.matches("input, textarea") && refresh());
addEventListener("beforeunload", (event) => state.preview && isChanged() && event.preventDefault());

on("opened", () => {
  const { sources, source } = state.opened;
  fill(byId("sources"), sources.map((name) => h("option", { value: name, selected: name === source }, name)));
});
on("opened view", drawViews);
on("draft saved", drawFile);
on("preview", drawNotices);
on("isBusy", () => byId("map").setAttribute("aria-busy", state.isBusy));
