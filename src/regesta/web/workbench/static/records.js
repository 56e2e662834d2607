// The record bar: going to the next or previous record, and finding one.

import { request, requestWithProgress } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { show, step } from "./draft.js";
import { counted, number } from "./format.js";
import { on, set, state, withDraft } from "./state.js";
import { showError, showToast } from "./toast.js";

let lastSearch = "";

export async function findRecord(kind, text = "") {
  const after = state.preview.number ?? 0;
  const action = h("button", { onclick: () => request("stop", { job: "find" }) }, "Stop");
  const showProgress = ({ done }) => showToast(`Looking… ${number(done)} of ${number(state.opened.records)}`, { action });
  try {
    const found = await requestWithProgress("find", withDraft({ query: { kind, text }, after }), showProgress);
    showToast(found === null ? "There is no such record." : found === after ? "This is the only such record." : "");
    if (found === null) return;
    set({ view: "map" });
    await show(found);
  } catch (error) {
    showError(error);
  }
}

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const text = event.target.text.value;
  findRecord(text === lastSearch ? "text" : "id", text); // Enter again goes on to the next that holds it
  lastSearch = text;
};
byId("find").oninput = () => (lastSearch = "");
byId("jump").onchange = ({ target }) => {
  findRecord(target.value);
  target.value = "";
};

on("preview", () => {
  const place = state.preview.place.replace(/^[^,]*[/\\]/, "");
  fill(byId("place"), h("span", { title: state.preview.place }, place),
    h("span.soft", `${place && " · "}${counted(state.opened.records, "record")}`));
});
