// Stepping through the records, and finding one.

import { ask, askAndWatch } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { show, step } from "./draft.js";
import { on, question, set, state } from "./state.js";
import { complain, say } from "./toast.js";
import { counted, number } from "./words.js";

let lastSought = "";

export async function seek(kind, text = "") {
  const after = state.preview.number ?? 0;
  const action = h("button", { onclick: () => ask("stop", { job: "seek" }) }, "Stop");
  const tell = ({ done }) => say(`Looking… ${number(done)} of ${number(state.opened.records)}`, { action });
  try {
    const found = await askAndWatch("seek", question({ wanted: { kind, text }, after }), tell);
    say(found === null ? "There is no such record." : found === after ? "This is the only such record." : "");
    if (found === null) return;
    set({ view: "map" });
    await show(found);
  } catch (error) {
    complain(error);
  }
}

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const text = event.target.text.value;
  seek(text === lastSought ? "text" : "id", text); // Enter again goes on to the next that holds it
  lastSought = text;
};
byId("find").oninput = () => (lastSought = "");
byId("jump").onchange = ({ target }) => {
  seek(target.value);
  target.value = "";
};

on("preview", () => {
  const place = state.preview.place.replace(/^[^,]*[/\\]/, "");
  fill(byId("place"), h("span", { title: state.preview.place }, place),
    h("span.soft", `${place && " · "}${counted(state.opened.records, "record")}`));
});
