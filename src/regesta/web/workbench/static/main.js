// The entry point. Each module attaches its own listeners when it is imported.

import { request } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { open } from "./draft.js";
import { set } from "./state.js";
import "./layout.js";
import "./source.js";
import "./rules.js";
import "./text_editor.js";
import "./completion.js";
import "./document.js";
import "./collection.js";
import "./runs.js";
import "./keys.js";

fill(byId("notices"), h("p.empty", "Opening…"));
try {
  await Promise.all([open(""), request("palette").then((steps) => set({ steps }))]);
} catch (error) {
  fill(byId("notices"), h("div.notice.bad", { role: "alert" }, h("p", error.message)));
}
