// The draft: opening, editing, undoing and saving it, and keeping the preview up to date.

import { request } from "./api.js";
import { set, state, withDraft } from "./state.js";
import { showError } from "./toast.js";

const COUNTED_AT_FIRST = 2000;

let position = { number: 0 };
let isDue = false;
let refreshing = null;
let edits = Promise.resolve();

/** Opens a source. With `keep`, the draft stays as it is. */
export async function open(source, { keep = false } = {}) {
  const opened = await request("open", { source });
  const { saved } = opened;
  const fresh = { saved, draft: { text: saved.text, rows: [] }, past: [], future: [], rules: [] };
  Object.assign(state, { opened, picked: null, target: null, fields: new Map() }, keep ? {} : { ...fresh, selected: null });
  await show(0);
  set({ opened, draft: state.draft });
  countSourceFields(opened).catch(() => {}); // the collection's own view may have taken over
}

async function countSourceFields(opened) {
  const statistics = await request("statistics", { source: opened.source, limit: COUNTED_AT_FIRST });
  if (state.opened === opened) setSourceFields(statistics);
}

export function setSourceFields({ profile, seen }) {
  const fields = profile.formats.flatMap((format) => format.fields);
  set({ fields: new Map(fields.map((field) => [field.selector, field])), recordsCounted: seen });
}

export function show(number, backwards = false) {
  position = { number, backwards };
  return refresh();
}

/** Moves by one record. It waits for the move before it, so that quick key presses all count. */
export async function step(by) {
  while (refreshing) await refreshing;
  await show(Math.max(0, (state.preview.number ?? 0) + by), by < 0);
}

/** Updates the preview. Only one is requested at a time, and the next is of the latest state. */
export function refresh() {
  isDue = true;
  set({ isBusy: true });
  refreshing ??= fetchPreviews().catch(showError).finally(() => {
    refreshing = null;
    set({ isBusy: false });
  });
  return refreshing;
}

async function fetchPreviews() {
  while (isDue) {
    isDue = false;
    const sent = position;
    const preview = await request("preview", withDraft(sent));
    if (position === sent) position = { number: preview.number ?? 0 };
    set({ preview, rules: preview.rules ?? state.rules });
  }
}

/** Sets the draft. This is a new step for undo, unless it `joins` the change before it. */
export function change(draft, { joins = false } = {}) {
  set({ draft, past: joins ? state.past : [...state.past, state.draft], future: [] });
  return refresh();
}

/** Sends an edit to the server, and resolves to whether it could be made. */
export function edit(name, details = {}) {
  edits = edits.then(async () => {
    const sent = withDraft({ edit: { edit: name, ...details } });
    const draft = await request("edit", sent);
    if (state.draft !== sent.draft) throw new Error("the text changed meanwhile. Try again.");
    await change(draft);
    return true;
  }).catch(showError);
  return edits;
}

export const pendingEdits = () => edits;

export function undo() {
  if (!state.past.length) return;
  set({ draft: state.past.at(-1), past: state.past.slice(0, -1), future: [...state.future, state.draft] });
  refresh();
}

export function redo() {
  if (!state.future.length) return;
  set({ draft: state.future.at(-1), future: state.future.slice(0, -1), past: [...state.past, state.draft] });
  refresh();
}

/** Reads the file from disk again. Undo brings the draft back. */
export async function reload() {
  const { saved } = await request("open", { source: state.opened.source });
  state.saved = saved;
  await change({ text: saved.text, rows: [] });
}

/** Saves without waiting for the next preview, so that the dialog closes at once and takes no more keys. */
export async function save() {
  const saved = await request("save", withDraft({ version: state.saved.version }));
  state.preview.version = saved.version;
  set({ saved, draft: { text: saved.text, rows: [] } });
  refresh();
}
