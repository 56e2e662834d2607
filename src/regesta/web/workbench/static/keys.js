// Keyboard shortcuts.

import { byId, dialog, h, table } from "./dom.js";
import { redo, step, undo } from "./draft.js";
import { review } from "./review.js";
import { clearPicks } from "./selection.js";
import { set, state } from "./state.js";

const enter = (id) => byId(id).querySelector('[data-row][tabindex="0"], textarea')?.focus();

const KEYS = {
  n: ["The next record", () => step(1)],
  p: ["The previous record", () => step(-1)],
  "/": ["Find a record", () => byId("find").text.focus()],
  1: ["To the source record", () => enter("source")],
  2: ["To the rules", () => enter(state.mode === "list" ? "rules" : "editor")],
  3: ["To the document", () => enter("document")],
  t: ["Rules as text, or as a list", () => set({ mode: state.mode === "list" ? "text" : "list" })],
  Escape: ["Let go of the chosen field", clearPicks],
  "?": ["This list", showKeys],
};
const OTHERS = [
  ["↑ ↓", "Move within a pane"], ["Enter", "Choose a field"], ["Ctrl+Space", "Complete, in the text"],
  ["Ctrl+Z", "Undo; with Shift, redo"], ["Ctrl+S", "Review and save"],
];

function showKeys() {
  const keys = [...Object.entries(KEYS).map(([key, [words]]) => [key, words]), ...OTHERS];
  dialog("Keys", table(["Key", "Does"], keys.map(([key, words]) => [h("kbd", key), words])));
}

/** Moves the focus within a pane. Each pane is one stop for Tab. */
function move(row, by) {
  const rows = [...row.closest(".scroll, .palette").querySelectorAll("[data-row]")];
  const next = rows[rows.indexOf(row) + by] ?? row;
  row.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function actionFor({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
  if (by && target.matches("[data-row]")) return () => move(target, by);
  if (!state.preview || document.querySelector("dialog[open]") || altKey) return null;
  if (ctrlKey || metaKey) {
    const ownsUndo = !isTyping || target.id === "text";
    return { s: review, z: ownsUndo && (shiftKey ? redo : undo) }[key.toLowerCase()];
  }
  return !isTyping && state.view === "map" && KEYS[key]?.[1];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && state.isBusy)) action(); // a held key must not run on after its release
});
byId("help").onclick = showKeys;
